package bubble

import (
	"context"
	"testing"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/pkg/scenario"
)

// Play runs scenarios side by side against one start of the controller, and
// judges them. If the controller dies, the error is a
// *runner.CrashError; [Run] lists the others. A [*LeakError] comes with the trials.
func Play(t *testing.T, controller sim.Controller, scenarios []scenario.Scenario, options Options) ([]*conformance.Trial, error) {
	// A hung bubble may wake after Run has returned, so it shares no variable with this goroutine.
	results := make(chan []*conformance.Trial, 1)
	err := Run(t, controller, options, func(ctx context.Context, target *sim.Target) error {
		session, err := conformance.Start(ctx, target, conformance.Options{Slack: options.Slack, Waivers: options.Waivers})
		if err != nil {
			return err
		}
		defer session.Close()
		trials := conformance.Trials(scenarios...)
		err = session.Play(ctx, trials)
		results <- trials
		return err
	})
	select {
	case trials := <-results:
		return trials, err
	default:
		return nil, err
	}
}
