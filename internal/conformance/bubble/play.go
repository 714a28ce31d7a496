package bubble

import (
	"context"
	"slices"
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

// crowd is the steps from which a scenario may ask more at once than a low rate limit allows.
const crowd = 50

func floods(s scenario.Scenario) bool { return len(s.Steps) >= crowd || s.MayLoop() }

// keepsToItself reports whether a scenario leaves the control plane and the subject's link as it found them.
func keepsToItself(s scenario.Scenario) bool {
	return len(s.Settings) == 0 && !slices.ContainsFunc(s.Steps, func(step scenario.Step) bool {
		return scenario.Is[scenario.OnlyNodes](step) || scenario.Is[scenario.RestartController](step) ||
			scenario.Is[scenario.WatchFault](step) || scenario.Is[scenario.WriteFault](step)
	})
}

// Play makes one attempt at each scenario, and judges it. Those that are [Plain] run side by side against one start of
// the controller, with no other controller; each of the rest gets a cluster of its own, unless Options.Share is set.
// If the controller dies, the error is a *runner.CrashError; [Run] lists the others. A [*LeakError] comes with the trials.
func Play(t *testing.T, controller sim.Controller, scenarios []scenario.Scenario, options Options) ([]*conformance.Trial, error) {
	trials := conformance.Trials(scenarios...)
	var plain, sharing []*conformance.Trial
	var groups [][]*conformance.Trial
	for _, trial := range trials {
		switch s := trial.Scenario; {
		case Plain(s) && !floods(s):
			plain = append(plain, trial)
		case options.Share && keepsToItself(s) && !floods(s):
			sharing = append(sharing, trial)
		default:
			groups = append(groups, []*conformance.Trial{trial})
		}
	}
	for _, group := range append(groups, sharing, plain) {
		if len(group) == 0 {
			continue
		}
		if played, err := playTogether(t, controller, group, options); err != nil {
			return played, err
		}
	}
	return trials, nil
}

func playTogether(t *testing.T, controller sim.Controller, trials []*conformance.Trial, o Options) ([]*conformance.Trial, error) {
	for _, trial := range trials {
		if !Plain(trial.Scenario) {
			o.For = append(o.For, trial.Scenario)
		}
	}
	return Get(t, controller, o, func(ctx context.Context, target *sim.Target) ([]*conformance.Trial, error) {
		session, err := conformance.Start(ctx, target, conformance.Options{Slack: o.Slack, StartupTimeout: o.StartupTimeout, Stretch: o.Stretch, Waivers: o.Waivers})
		if err != nil {
			return nil, err
		}
		defer session.Close()
		if !o.Limited && floods(trials[0].Scenario) {
			session.AssumeLowestRate() // The controller may have a limit of its own.
		}
		return trials, session.Play(ctx, trials)
	})
}
