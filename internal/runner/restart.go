package runner

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/evictcheck/evictcheck/internal/history"
	"github.com/evictcheck/evictcheck/internal/target"
)

// sameRestart is how close two scenarios' requests must be to count as one restart.
const sameRestart = 250 * time.Millisecond

func outageSince(killed time.Time, o history.Outage) history.Event {
	return history.Event{What: o, At: history.Span{From: killed, To: time.Now()}}
}

// restarter kills and starts the subject for all the scenarios of a wave.
type restarter struct {
	runner   *Runner
	requests chan restartRequest
	// stopped is the target while its node lifecycle is down.
	stopped target.LifecycleStopper

	mu      sync.Mutex
	outages []history.Event
	// over is closed when the latest outage is.
	over chan struct{}
}

type restartRequest struct {
	up     time.Time
	killed chan struct{}
	// lifecycle asks for node lifecycle to stop too.
	lifecycle bool
}

func newRestarter(r *Runner) *restarter {
	over := make(chan struct{})
	close(over)
	return &restarter{runner: r, requests: make(chan restartRequest), over: over}
}

// restart returns once the subject is dead. It comes back by itself.
func (r *restarter) restart(ctx context.Context, down time.Duration, lifecycle bool) error {
	request := restartRequest{up: time.Now().Add(down), killed: make(chan struct{}), lifecycle: lifecycle}
	select {
	case r.requests <- request:
		<-request.killed
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// serve answers requests until done is closed. It never leaves the subject stopped.
func (r *restarter) serve(ctx context.Context, done <-chan struct{}, w *witness) {
	for restarted := false; ; restarted = true {
		w.start(ctx, restarted) // It shares the canary, so it rests during an outage.
		select {
		case request := <-r.requests:
			w.stop()
			over := make(chan struct{})
			r.mu.Lock()
			r.over = over
			r.mu.Unlock()
			for next := &request; next != nil; {
				next = r.cycle(ctx, *next)
			}
			close(over)
			r.runner.canary.tidy(ctx)
		case <-done:
			w.stop()
			return
		}
	}
}

// cycle sees one outage through. It returns the request that cut the subject's start short, if one did.
func (r *restarter) cycle(ctx context.Context, request restartRequest) (next *restartRequest) {
	subject, canary := r.runner.target.Subject(), r.runner.canary
	killed := time.Now()
	if err := subject.Stop(ctx); err != nil {
		r.runner.recorder.doubtAll("stopping the subject: " + err.Error())
	}
	r.grant(ctx, request)
	canary.stale = len(canary.pods)
	var offering sync.WaitGroup
	offering.Go(func() { canary.offer(ctx) })
	up := r.stayDown(ctx, request.up)

	o := history.Outage{Started: time.Now()}
	if err := subject.Start(context.WithoutCancel(ctx)); err != nil {
		r.runner.recorder.doubtAll("starting the subject again: " + err.Error())
	}
	waiting, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	ready := make(chan bool, 1)
	go func() {
		offering.Wait()
		evicted, wasUp := true, true
		if canary.ignored == nil {
			evicted, wasUp = canary.awaitStart(waiting, o.Started)
		}
		if !wasUp {
			r.runner.recorder.doubtAll(notKnownUp)
		}
		ready <- evicted
	}()
	for waitingForCanary := true; waitingForCanary; {
		select {
		case evicted := <-ready:
			o.CanaryIgnored, waitingForCanary = !evicted && waiting.Err() == nil, false
		case another := <-r.requestsUnless(next != nil):
			if another.up.Sub(up) <= sameRestart {
				r.grant(ctx, another)
			} else {
				next = &another
				stopWaiting()
			}
		}
	}
	if o.NodeLifecycle = r.stopped != nil; next == nil {
		r.resumeLifecycle(ctx)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.outages = append(r.outages, outageSince(killed, o))
	return next
}

// grant answers a request, once the subject is dead.
func (r *restarter) grant(ctx context.Context, request restartRequest) {
	defer close(request.killed)
	if stopper, can := r.runner.target.(target.LifecycleStopper); can && request.lifecycle && r.stopped == nil {
		r.stopped = stopper
		if err := stopper.StopLifecycle(ctx); err != nil {
			r.runner.recorder.doubtAll("stopping node lifecycle: " + err.Error())
		}
	}
}

// resumeLifecycle comes after the subject's start, so that the subject always meets the taints that the outage left.
func (r *restarter) resumeLifecycle(ctx context.Context) {
	if r.stopped == nil {
		return
	}
	if err := r.stopped.StartLifecycle(ctx); err != nil {
		r.runner.recorder.doubtAll("starting node lifecycle again: " + err.Error())
	}
	r.stopped = nil
}

func (r *restarter) requestsUnless(busy bool) <-chan restartRequest {
	if busy {
		return nil
	}
	return r.requests
}

// stayDown waits until every scenario that asks meanwhile wants the subject up.
func (r *restarter) stayDown(ctx context.Context, up time.Time) time.Time {
	for {
		select {
		case another := <-r.requests:
			up = later(up, another.up)
			r.grant(ctx, another)
			continue
		case <-time.After(time.Until(up)):
		case <-ctx.Done():
		}
		return up
	}
}

// settled waits for any outage under way, and returns all so far.
func (r *restarter) settled() []history.Event {
	r.mu.Lock()
	over := r.over
	r.mu.Unlock()
	<-over
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.outages)
}
