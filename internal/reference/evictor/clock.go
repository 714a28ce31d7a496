package evictor

import (
	"context"
	"time"

	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

const (
	// A Date header has no fraction, so the server's clock is read every tickSearch
	// until it has been seen to tick, which places it to within closeEnough.
	tickSearch     = 100 * time.Millisecond
	closeEnough    = 250 * time.Millisecond
	maxTickSearch  = 12
	clockCheckWait = 2700 * time.Millisecond // not whole seconds, so that each look falls elsewhere in one
)

// clock is the controller's time. It is set once, to the API server's, and then runs
// steadily: no jump of this machine's clock or of the server's shortens a countdown.
type clock struct {
	// It showed setTo when this machine's monotonic clock showed setAt.
	setAt, setTo time.Time
	// The server's clock is ahead of it by something between these.
	leastAhead, mostAhead time.Duration
	known                 bool
}

func newClock() clock {
	now := time.Now()
	// The API's timestamps have no monotonic reading, and a mix of the two kinds has no consistent order.
	return clock{setAt: now, setTo: now.Round(0)}
}

func (c *clock) at(t time.Time) time.Time { return c.setTo.Add(t.Sub(c.setAt)) }
func (c *clock) now() time.Time           { return c.at(time.Now()) }

// fromServer is the latest time at which the server's clock can have shown a timestamp.
func (c *clock) fromServer(stamp time.Time) time.Time { return stamp.Add(-c.leastAhead) }

// toServer is the latest that the server's clock can have shown at a time.
func (c *clock) toServer(t time.Time) time.Time {
	return t.Add(c.mostAhead).Truncate(time.Millisecond).UTC()
}

// learn takes in a date that the server wrote between sent and received.
func (c *clock) learn(date, sent, received time.Time) {
	least, most := date.Sub(c.at(received)), date.Add(time.Second-1).Sub(c.at(sent))
	if c.known && least <= c.mostAhead && most >= c.leastAhead {
		least, most = max(least, c.leastAhead), min(most, c.mostAhead)
	}
	c.leastAhead, c.mostAhead, c.known = least, most, true
}

// adopt makes the clock show the server's time. Nothing may have been timed by it yet.
func (c *clock) adopt() {
	c.setTo = c.setTo.Add(c.leastAhead)
	c.leastAhead, c.mostAhead = 0, c.mostAhead-c.leastAhead
}

// now is for callers that do not hold the lock.
func (c *Controller) now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.clock.now()
}

// setClock returns once the server has answered. It returns false if that tells no
// time, as one in memory does not: this machine's clock then stands for the server's.
func (c *Controller) setClock(ctx context.Context) bool {
	for began := time.Now(); ctx.Err() == nil; {
		if dated, err := c.readClock(ctx); err == nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.clock.adopt()
			return dated
		}
		_ = sleep.For(ctx, reconnectWait(time.Since(began)))
	}
	return false
}

// followClock keeps up with the server's clock. Its requests also show a server that hangs, which a watch does not.
func (c *Controller) followClock(ctx context.Context) {
	for {
		// The next look is owed already, so that a controller that was paused with its host knows that it was out of touch.
		if c.awaitAnswerIn(clockCheckWait, &c.clockLink); c.rest(ctx, clockCheckWait) != nil {
			return
		}
		_, _ = c.readClock(ctx) // it has reported the failure
	}
}

func (c *Controller) readClock(ctx context.Context) (dated bool, err error) {
	for range maxTickSearch {
		c.awaitAnswer(&c.clockLink)
		sent := time.Now()
		date, err := c.api.date(ctx)
		if err != nil {
			c.report(ctx, Watching, err, "resource", "version")
			return false, err
		}
		c.answered(&c.clockLink)
		if date.IsZero() {
			return false, nil
		}
		c.mu.Lock()
		c.clock.learn(date, sent, time.Now())
		doubt := c.clock.mostAhead - c.clock.leastAhead
		c.mu.Unlock()
		// A slow link cannot tell more exactly than its round trip.
		if doubt <= closeEnough+min(time.Since(sent), time.Second)/2 || sleep.For(ctx, tickSearch) != nil {
			break
		}
	}
	return true, nil
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
