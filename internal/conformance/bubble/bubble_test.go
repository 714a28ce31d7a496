package bubble

import (
	"context"
	"errors"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/target/sim"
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
