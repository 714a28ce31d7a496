package conformance_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/infra/sleep"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/pkg/oracle"
	"github.com/evictcheck/evictcheck/reference"
)

// hosting is a target whose subject something else starts, as a kubelet does a static pod.
type hosting struct {
	target.Target
	up *atomic.Bool
}

type hosted struct {
	target.Subject
	up *atomic.Bool
}

func (h hosting) Subject() target.Subject { return hosted{h.Target.Subject(), h.up} }
func (h hosted) Up(context.Context) bool  { return h.up.Load() }

func TestOnlyASubjectThatWasUpIsBlamedForACanary(t *testing.T) {
	scenarios, err := catalog.Load([]string{"restart-misses-taint"}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	const never = 24 * time.Hour
	for name, c := range map[string]struct {
		starting, idle time.Duration
		verdict        judge.Verdict
		story          string
	}{
		"slow to start": {45 * time.Second, 0, judge.Pass, ""},
		"never starts":  {never, 0, judge.Inconclusive, "not known to be up"},
		"up and idle":   {0, never, judge.Fail, "the subject was alive"},
	} {
		var up, restarted atomic.Bool
		run := func(ctx context.Context, config *rest.Config) error {
			defer up.Store(false)
			if restarted.Swap(true) {
				up.Store(sleep.For(ctx, c.starting) == nil)
				_ = sleep.For(ctx, c.idle) // The reference ends with ctx too.
			}
			up.Store(true)
			return reference.Run(ctx, config)
		}
		var results *report.Report
		if err := bubble.Run(t, run, bubble.Options{}, func(ctx context.Context, simulated *sim.Target) (err error) {
			results, err = conformance.Run(ctx, hosting{simulated, &up}, scenarios, conformance.Options{Profile: oracle.ProfileStrict})
			return err
		}); err != nil {
			t.Fatal(name, err)
		}
		if got := results.Scenarios[0]; got.Verdict != c.verdict || !strings.Contains(strings.Join(got.Story(), "\n"), c.story) {
			t.Errorf("%s: %s: %q", name, got.Verdict, got.Story())
		}
	}
}
