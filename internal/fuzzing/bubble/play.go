package bubble

import (
	"context"
	"testing"

	"github.com/evictcheck/evictcheck/internal/runner"
	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/pkg/scenario"
)

// Play runs scenarios side by side against one start of the controller, and
// returns their histories in order. If the controller dies, the error is a
// *runner.CrashError; [Run] lists the others. A [*LeakError] comes with the histories.
func Play(t *testing.T, controller sim.Controller, scenarios []scenario.Scenario, options Options) ([]runner.Played, error) {
	// A hung bubble may wake after Run has returned, so it shares no variable with this goroutine.
	results := make(chan []runner.Played, 1)
	err := Run(t, controller, options, func(ctx context.Context, target *sim.Target) error {
		r, err := runner.New(ctx, target, runner.Options{Slack: options.Slack})
		if err != nil {
			return err
		}
		defer r.Close()
		played, err := r.Play(ctx, scenarios)
		results <- played
		return err
	})
	select {
	case played := <-results:
		return played, err
	default:
		return nil, err
	}
}
