package cluster

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

const (
	clockSamples = 10
	// clockSpacing makes the samples span a second, so that two of them straddle a tick.
	clockSpacing = 115 * time.Millisecond
)

// serverTime is the API server's own clock, to the second. A Date header may be a proxy's.
func (t *Target) serverTime(ctx context.Context) (time.Time, error) {
	lease, err := t.client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Create(ctx, t.runLease(false), dryRun())
	if err != nil {
		return time.Time{}, err
	}
	return lease.CreationTimestamp.Time, nil
}

// MeasureClock returns how far a clock that tells whole seconds is ahead of this machine's, give or take margin.
func MeasureClock(ctx context.Context, read func(context.Context) (time.Time, error)) (offset, margin time.Duration, err error) {
	var lows, highs []time.Duration
	for range clockSamples {
		var sent time.Time
		err := persist(ctx, func(ctx context.Context) error {
			sent = time.Now()
			told, err := read(ctx)
			if err == nil {
				lows, highs = append(lows, told.Sub(time.Now().Round(0))), append(highs, told.Add(time.Second).Sub(sent.Round(0)))
			}
			return err
		})
		if err == nil {
			err = sleep.For(ctx, clockSpacing-time.Since(sent))
		}
		if err != nil {
			return 0, 0, err
		}
	}
	low, high := slices.Max(lows), slices.Min(highs)
	if low > high { // Several API servers, whose clocks differ.
		low, high = slices.Min(lows), slices.Max(highs)
	}
	return low + (high-low)/2, (high - low) / 2, nil
}
