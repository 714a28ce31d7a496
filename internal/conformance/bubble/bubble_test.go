package bubble

import (
	"context"
	"testing"
	"time"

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
