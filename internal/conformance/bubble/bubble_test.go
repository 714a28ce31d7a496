package bubble

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"time"
	"weak"

	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/internal/target/sim/kube"
)

// A controller that polls through hours of countdown may be slow, but it does not hang.
func TestTimePassingWithNoWriteIsProgress(t *testing.T) {
	r := &run{controller: func(ctx context.Context, _ *rest.Config) error { <-ctx.Done(); return nil }}
	r.use = func(context.Context, *sim.Target) error {
		time.Sleep(time.Hour + pulsePeriod/2)
		if behind := time.Since(r.started.Load().clock()); behind >= pulsePeriod {
			t.Errorf("seen from outside, the clock is %s behind", behind)
		}
		return nil
	}
	if err := r.outside(t); err != nil {
		t.Error(err)
	}
}

func TestAFilterThatWasStoppedInMidEventIsNoLeak(t *testing.T) {
	for _, stops := range []bool{true, false} {
		err := Run(t, func(ctx context.Context, _ *rest.Config) error {
			source := watch.NewFake()
			filtered := watch.Filter(source, func(e watch.Event) (watch.Event, bool) { return e, true })
			if <-ctx.Done(); stops {
				source.Add(nil)
				filtered.Stop()
			}
			return nil
		}, Options{}, func(context.Context, *sim.Target) error { return nil })
		if _, leaked := errors.AsType[*LeakError](err); leaked == stops || stops && err != nil {
			t.Errorf("stopped %t: got %v", stops, err)
		}
	}
}

// Whatever holds one of a bubble's channels holds its timers too, and a hunt plays thousands of bubbles a minute.
func TestAFinishedBubbleIsCollected(t *testing.T) {
	type ballast [64]byte
	everyPart := Options{Adjust: func(o *sim.Options) { o.Parts = ^kube.Parts(0) }}
	idle := func(ctx context.Context, _ *rest.Config) error { <-ctx.Done(); return nil }
	held, err := Get(t, idle, everyPart, func(context.Context, *sim.Target) (weak.Pointer[ballast], error) {
		time.Sleep(time.Minute)
		b := new(ballast)
		time.AfterFunc(24*time.Hour, func() { runtime.KeepAlive(b) })
		return weak.Make(b), nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for range 3 { // A sync.Pool takes two collections to let go.
		runtime.GC()
	}
	if held.Value() != nil {
		t.Error("a timer of the bubble is still in memory")
	}
}
