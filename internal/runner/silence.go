package runner

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/infra/apiretry"
	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

const (
	askPeriod  = time.Second
	askTimeout = 2 * time.Second
	// saidSilence is when the user is told. A pause or a restart looks the same, so the run waits as long as a request would.
	saidSilence = 5 * time.Second
)

// whileServed returns a context that ends once the API server is dead.
func (r *Runner) whileServed(parent context.Context) (_ context.Context, stop func()) {
	if r.info.Virtual {
		return parent, func() {}
	}
	ctx, cancel := context.WithCancelCause(parent)
	done := make(chan struct{})
	go func() {
		defer close(done)
		cancel(r.awaitSilence(ctx))
	}()
	return ctx, func() {
		cancel(nil)
		<-done
	}
}

// awaitSilence sends no request while the probes get through.
func (r *Runner) awaitSilence(ctx context.Context) error {
	var silence time.Duration
	period, patience := r.options.stretched(askPeriod), r.options.stretched(apiretry.Patience)
	for last := time.Now(); sleep.For(ctx, period) == nil; last = time.Now() {
		var err error
		if time.Since(r.recorder.nodes.completeUntil()) > period {
			err = r.ask(ctx)
		}
		if cause := apiretry.LastingCause(err); cause != nil {
			return cause
		}
		said := silence >= r.options.stretched(saidSilence)
		if err == nil || ctx.Err() != nil {
			if silence = 0; said && err == nil {
				r.tell(Event{Note: "the API server answers again"})
			}
			continue
		}
		// The bound leaves out time in which the harness itself was suspended.
		silence += min(time.Since(last), r.options.stretched(askPeriod+askTimeout))
		err = fmt.Errorf("the API server has not answered for %s: %w", silence.Round(time.Second), err)
		if silence >= patience {
			return err
		}
		if !said && silence >= r.options.stretched(saidSilence) {
			r.tell(Event{Note: fmt.Sprintf("%v; the run ends if that lasts %s", err, patience)})
		}
	}
	return nil
}

// ask reads an object, which takes etcd too. A refusal is an answer.
func (r *Runner) ask(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, r.options.stretched(askTimeout))
	defer cancel()
	_, err := r.target.Client().CoreV1().Nodes().Get(ctx, r.own.Nodes()[0], metav1.GetOptions{})
	if apierrors.IsNotFound(err) || apierrors.IsTooManyRequests(err) || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
		return nil
	}
	return err
}
