package mutants

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/infra/sleep"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// clocked is sim, passed off as a real cluster unless virtual is set.
type clocked struct {
	target.Target
	virtual bool
}

func (c clocked) Info() target.Info {
	info := c.Target.Info()
	info.Virtual = c.virtual
	return info
}

// settled plays scenarios to their final verdicts under strict, and also returns the verdicts that progress told of.
func settled(t *testing.T, controller sim.Controller, virtual bool, scenarios ...scenario.Scenario) (trials []*conformance.Trial, told []judge.Verdict) {
	t.Helper()
	trials = conformance.Trials(scenarios...)
	err := bubble.Run(t, controller, bubble.Options{}, func(ctx context.Context, cluster *sim.Target) error {
		session, err := conformance.Start(ctx, clocked{cluster, virtual}, conformance.Options{
			Progress: func(e conformance.Event) { told = append(told, e.Verdict) },
		})
		if err != nil {
			return err
		}
		defer session.Close()
		return session.Settle(ctx, trials)
	})
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(trials, func(t *conformance.Trial) bool { return t.Skipped != "" }), told
}

func mutant(name string) sim.Controller {
	return All()[slices.IndexFunc(All(), func(m Mutant) bool { return m.Name == name })].Run
}

func named(t *testing.T, names ...string) []scenario.Scenario {
	return slices.DeleteFunc(builtin(t), func(s scenario.Scenario) bool { return !slices.Contains(names, s.Name) })
}

func TestAFrozenControllerPassesNothing(t *testing.T) {
	for name, virtual := range map[string]bool{"virtual time": true, "real time": false} {
		t.Run(name, func(t *testing.T) {
			trials, told := settled(t, mutant("freezes-after-one-eviction"), virtual,
				named(t, "tolerated-forever", "taint-removed", "other-effects", "untolerated-taint", "restart-misses-untaint")...)
			if slices.Contains(told, judge.Pass) {
				t.Errorf("progress told of a pass: %q", told)
			}
			for _, got := range trials {
				if r := got.Result; r.Verdict != judge.Fail || len(r.Findings) != 1 || r.Findings[0].Requirement != oracle.Untolerated {
					t.Errorf("%s: got %s (%s): %+v", got.Scenario.Name, r.Verdict, r.Reason, r.Findings)
				}
			}
		})
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// paused holds a controller's requests back for ten seconds, from that long after its start.
func paused(controller sim.Controller, after time.Duration) sim.Controller {
	return func(ctx context.Context, config *rest.Config) error {
		from := time.Now().Add(after)
		config = rest.CopyConfig(config)
		config.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(r *http.Request) (*http.Response, error) {
				if time.Now().After(from) {
					_ = sleep.Until(r.Context(), from.Add(10*time.Second)) // If it is cut short, so is the request.
				}
				return next.RoundTrip(r)
			})
		})
		return controller(ctx, config)
	}
}

func TestAPauseDoesNotTurnAWrongDeadlineIntoTheRightOne(t *testing.T) {
	keepsItsFirstDeadline := func(ctx context.Context, config *rest.Config) error {
		s := soundSeams()
		sticks(revision.moves)(&s)
		return run(ctx, config, s)
	}
	for after := time.Second; after < 20*time.Second; after += 500 * time.Millisecond {
		trials, _ := settled(t, paused(keepsItsFirstDeadline, after), false, named(t, "toleration-extended")...)
		if got := trials[0].Result; got.Verdict != judge.Fail {
			t.Errorf("paused after %s: got %s (%s)", after, got.Verdict, got.Reason)
		}
	}
}

func TestAPauseSpoilsOnlyTheScenariosThatItMeets(t *testing.T) {
	trials, _ := settled(t, paused(Correct, 13*time.Second), false, named(t, "other-effects", "tolerated-forever")...)
	for _, got := range trials {
		want := map[string]int{"other-effects": 1, "tolerated-forever": 2}[got.Scenario.Name]
		if got.Result.Verdict != judge.Pass || got.Attempts != want {
			t.Errorf("%s: got %s (%s) on attempt %d, want a pass on attempt %d", got.Scenario.Name, got.Result.Verdict, got.Result.Reason, got.Attempts, want)
		}
	}
}

func TestAControllerThatIsAlwaysLateHasNotStalled(t *testing.T) {
	trials, _ := settled(t, mutant("late-by-five-seconds"), false, named(t, "untolerated-taint", "toleration-runs-out", "tolerated-forever")...)
	for _, got := range trials {
		want := judge.Fail
		if strings.HasSuffix(got.Scenario.Name, "forever") {
			want = judge.Pass
		}
		if got.Result.Verdict != want {
			t.Errorf("%s: got %s (%s), want %s", got.Scenario.Name, got.Result.Verdict, got.Result.Reason, want)
		}
	}
}
