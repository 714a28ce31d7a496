package evictor

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// maxInFlight bounds the jobs under way. All but first tries at an eviction
	// get a part of it only, so that requests that hang cannot hold those up.
	// At the default rate, requests time out before the whole is reached.
	maxInFlight           = 2048
	maxBackgroundInFlight = 1024
	residentWorkers       = 4

	// stampPatience is how long a stamp yields to evictions. Until it is written, a restart loses the start.
	stampPatience = 2 * time.Second
	// evictionPatience is how long an eviction yields to other work. From then on it gets every other turn.
	evictionPatience = 30 * time.Second
	// eventPatience is how long an Event leaves the API server to evictions that are under way.
	eventPatience = time.Second

	requestTimeout = 65 * time.Second // longer than the API server gives a request
)

var errNotLeading = errors.New("the lease has run out")

// term is one spell of acting.
type term struct {
	// leading is asked before each write.
	leading func() bool
}

// job is a piece of work that is ready to start.
type job struct {
	// cost is how many requests it sends.
	cost int
	// claim takes it off its queue, under the lock, and returns the part that sends them.
	claim func() func(context.Context)
}

// Act evicts and stamps until ctx ends, and returns once no request is under way.
// It asks leading before each write, because a process that was paused can wake
// after its lease has run out and before ctx says so.
func (c *Controller) Act(ctx context.Context, leading func() bool) {
	c.retryNow() // what failed at the end of an earlier term
	var jobs sync.WaitGroup
	defer jobs.Wait()
	// Jobs go to a few goroutines that stay, if one is free: a new one must first grow its stack.
	resident := make(chan func(context.Context))
	defer close(resident)
	for range residentWorkers {
		jobs.Go(func() {
			for work := range resident {
				c.perform(ctx, work)
			}
		})
	}
	// A job's requests are paid for before it is chosen. So it acts on the state of
	// that moment, and nothing waits between marking a pod and deleting it.
	paid := 0
	for ctx.Err() == nil {
		c.mu.Lock()
		now := c.clock.now()
		next, ok := c.nextJob(term{leading}, now)
		switch {
		case !ok:
			wakeAt := c.retries.soonest(now, c.countdowns.soonest(now, c.eventAlarm(now)))
			wakeAt = c.reprieves.soonest(now, c.stamps.soonest(now, wakeAt))
			wakeAt = c.devices.statuses.soonest(now, wakeAt)
			c.mu.Unlock()
			c.idle(ctx, now, wakeAt)
		case paid < next.cost:
			c.mu.Unlock()
			if c.api.wait(ctx) == nil {
				paid++
			}
		default:
			paid -= next.cost
			c.evictedLast = false
			work := next.claim()
			c.inFlight++
			c.mu.Unlock()
			select {
			case resident <- work:
			default:
				jobs.Go(func() { c.perform(ctx, work) })
			}
		}
	}
}

func (c *Controller) perform(ctx context.Context, work func(context.Context)) {
	work(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.inFlight >= maxBackgroundInFlight {
		c.nudge() // other work may have been waiting for room
	}
	c.inFlight--
}

// nextJob picks the most urgent work.
func (c *Controller) nextJob(t term, now time.Time) (job, bool) {
	if !c.podsListed || !c.nodesListed || c.inFlight >= maxInFlight {
		return job{}, false
	}
	if p, ok := c.neglected(now); ok {
		return c.evictionJob(t, p, now), true
	}
	if n, ok := c.stamps.due(now.Add(-stampPatience)); ok && c.inFlight < maxBackgroundInFlight {
		return c.stampJob(t, n), true
	}
	if p, ok := c.countdowns.due(now); ok {
		return c.evictionJob(t, p, now), true
	}
	if c.inFlight >= maxBackgroundInFlight {
		return job{}, false
	}
	if n, ok := c.stamps.due(now); ok {
		return c.stampJob(t, n), true
	}
	if r, ok := c.reprieves.due(now); ok {
		return c.reprieveJob(t, r), true
	}
	if r, ok := c.devices.statuses.due(now); ok && c.devices.complete() {
		return c.statusJob(t, r, now), true
	}
	if p, ok := c.retries.due(now); ok {
		return c.evictionJob(t, p, now), true
	}
	if len(c.events) > 0 && c.eventAlarm(now).IsZero() {
		return c.eventJob(t), true
	}
	return job{}, false
}

// neglected returns a pod whose turn it is. Stamps that keep failing on enough nodes would take every one.
func (c *Controller) neglected(now time.Time) (*pod, bool) {
	if c.evictedLast {
		return nil, false
	}
	if p, ok := c.countdowns.due(now.Add(-evictionPatience)); ok {
		return p, true
	}
	p, ok := c.retries.due(now.Add(-evictionPatience))
	return p, ok && c.inFlight < maxBackgroundInFlight
}

// idle waits for a nudge, or until a time unless that is zero.
func (c *Controller) idle(ctx context.Context, now, until time.Time) {
	var alarm <-chan time.Time
	if !until.IsZero() {
		// Waking daily at least keeps a far deadline within what a timer can hold.
		timer := time.NewTimer(min(until.Sub(now), 24*time.Hour))
		defer timer.Stop()
		alarm = timer.C
	}
	select {
	case <-ctx.Done():
	case <-c.wake:
	case <-alarm:
	}
}

// report logs and counts a failed request, unless the controller is stopping.
func (c *Controller) report(ctx context.Context, operation Operation, err error, about ...any) {
	if ctx.Err() != nil {
		return
	}
	c.options.Failed(operation)
	c.log.Warn("Request failed", append([]any{"operation", operation, "error", err}, about...)...)
}
