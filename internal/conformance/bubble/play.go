package bubble

import (
	"context"
	"testing"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim"
)

// Get is [Run] for a use that has a result. That comes even with an error, if use returned.
func Get[T any](t *testing.T, controller sim.Controller, options Options, use func(context.Context, *sim.Target) (T, error)) (result T, err error) {
	// A hung bubble may wake after Run has returned, so it shares no variable with this goroutine.
	results := make(chan T, 1)
	err = Run(t, controller, options, func(ctx context.Context, target *sim.Target) error {
		result, err := use(ctx, target)
		results <- result
		return err
	})
	select {
	case result = <-results:
	default:
	}
	return result, err
}

// Plain reports whether a scenario can be played on a stock API server with nothing beside it.
func Plain(s scenario.Scenario) bool {
	return len(s.Settings) == 0 && sim.PartsFor([]scenario.Scenario{s}, true) == 0
}

// Play makes one attempt at each scenario, and judges it. Those that are [Plain] run side by side against one start of
// the controller, with no other controller; each of the rest gets a cluster of its own. If the controller
// dies, the error is a *runner.CrashError; [Run] lists the others. A [*LeakError] comes with the trials.
func Play(t *testing.T, controller sim.Controller, scenarios []scenario.Scenario, options Options) ([]*conformance.Trial, error) {
	trials := conformance.Trials(scenarios...)
	var plain []*conformance.Trial
	for _, trial := range trials {
		if Plain(trial.Scenario) {
			plain = append(plain, trial)
			continue
		}
		alone := options
		alone.For = []scenario.Scenario{trial.Scenario}
		if played, err := playTogether(t, controller, []*conformance.Trial{trial}, alone); err != nil {
			return played, err
		}
	}
	if len(plain) > 0 || len(trials) == 0 {
		if played, err := playTogether(t, controller, plain, options); err != nil {
			return played, err
		}
	}
	return trials, nil
}

func playTogether(t *testing.T, controller sim.Controller, trials []*conformance.Trial, options Options) ([]*conformance.Trial, error) {
	return Get(t, controller, options, func(ctx context.Context, target *sim.Target) ([]*conformance.Trial, error) {
		session, err := conformance.Start(ctx, target, conformance.Options{Slack: options.Slack, Waivers: options.Waivers})
		if err != nil {
			return nil, err
		}
		defer session.Close()
		return trials, session.Play(ctx, trials)
	})
}
