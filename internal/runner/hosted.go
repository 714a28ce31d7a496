package runner

import (
	"context"
	"time"

	"github.com/evictcheck/evictcheck/internal/target"
)

const (
	// startupRounds is how many startup timeouts a hosted subject gets, to be seen up all through one.
	startupRounds = 4
	notKnownUp    = "the subject is not known to be up: it evicted no canary, and was not seen running for as long as it had to"
)

// knownUp is true of a subject that the harness runs itself, since its end would be a crash.
func (r *Runner) knownUp(ctx context.Context) bool {
	hosted, ok := r.target.Subject().(target.Hosted)
	return !ok || hosted.Up(ctx)
}

// awaitStart is [canary.await] for a subject that may take its time to start. Only one that was up can be blamed.
func (c *canary) awaitStart(ctx context.Context, started time.Time) (evicted, wasUp bool) {
	_, hosted := c.runner.target.Subject().(target.Hosted)
	wasUp = !hosted
	for range startupRounds {
		if c.await(ctx, started) {
			return true, true
		}
		isUp := c.runner.knownUp(ctx)
		if wasUp && isUp || ctx.Err() != nil {
			return false, true
		}
		wasUp, started = isUp, time.Now()
	}
	return false, false
}
