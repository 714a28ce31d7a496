package main

import (
	"context"
	"maps"
	"math"
	"slices"
	"syscall"
	"time"

	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

// With spread deadlines both subjects wait for the same two writes, and a 99th percentile
// is one unlucky second. So each second's deadlines count as a trial of their own,
// and the scatter among those trials is the noise that a difference must exceed.

// standardErrors is the width of a tie. Equal subjects fall outside it, on one side, about once in a thousand runs.
const standardErrors = 3.5

// tails holds the worst lateness, in seconds, among the pods of each toleration.
type tails []float64

func tailsOf(evictions []eviction) tails {
	worst := map[int64]float64{}
	for _, e := range evictions {
		worst[e.tolerated] = max(worst[e.tolerated], e.lateness().Seconds())
	}
	return slices.Collect(maps.Values(worst))
}

func (t tails) mean() (mean float64) {
	for _, tail := range t {
		mean += tail / float64(len(t))
	}
	return mean
}

func (t tails) varianceOfMean() (variance float64) {
	mean, n := t.mean(), float64(len(t))
	for _, tail := range t {
		variance += (tail - mean) * (tail - mean) / (n - 1) / n
	}
	return variance
}

func tailGoal(at string, ours, theirs tails) goal {
	behind := ours.mean() - theirs.mean()
	noise := standardErrors * math.Sqrt(ours.varianceOfMean()+theirs.varianceOfMean())
	outcome := "slower"
	if behind < -noise {
		outcome = "faster"
	} else if behind <= noise {
		outcome = "a tie"
	}
	return goalf(behind <= noise, "%s, spread: each second's worst is %.3f s against Kubernetes' %.3f s, with noise of %.3f s: %s",
		at, ours.mean(), theirs.mean(), noise, outcome)
}

// hobble freezes a process for that long, again and again, until the function that it returns is called.
func hobble(ctx context.Context, pid int, pause time.Duration) (release func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		// A process that has ended is noticed by the evictions that it does not make.
		for pause > 0 && sleep.For(ctx, pause/4) == nil {
			_ = syscall.Kill(pid, syscall.SIGSTOP)
			_ = sleep.For(ctx, pause)
			_ = syscall.Kill(pid, syscall.SIGCONT)
		}
	}()
	return func() { cancel(); <-done }
}
