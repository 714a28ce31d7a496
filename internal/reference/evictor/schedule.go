package evictor

import (
	"slices"
	"time"
)

const (
	shortestRetry = 250 * time.Millisecond
	longestRetry  = 30 * time.Second
)

// failure paces the tries at something that keeps failing.
type failure struct {
	since, retryAt time.Time
}

// again puts the next try off by half the time that it has been failing.
func (f *failure) again(now time.Time) {
	if f.since.IsZero() {
		f.since = now
	}
	f.retryAt = now.Add(min(max(now.Sub(f.since)/2, shortestRetry), longestRetry))
}

// overdue is the state of an eviction that has been tried.
type overdue struct {
	failure
	// due is when the pod fell due, or when the controller learned that it had.
	due time.Time
	// stale means that the last try found the cache behind, so news from a watch ends the wait.
	// refuted means that a read has shown the taint to be gone, and that no watch has brought news since.
	stale, refuted bool
	// conflicts counts the tries that found the pod changed. From the first on, a try reads it.
	conflicts int
	// tried is what the last try that failed rested on.
	tried *cause
	// Only the pod's job touches unread, or slowMarks, which counts the marks that outlived the reads before them.
	unread    readWait
	slowMarks int
}

// scheduleChanged is schedule for a pod that has changed, or whose node's taints have.
func (c *Controller) scheduleChanged(p *pod, now time.Time) {
	if p.overdue != nil {
		if p.overdue.refuted = false; p.overdue.stale {
			p.overdue.retryAt = time.Time{}
		}
	}
	c.schedule(p, now)
}

// schedule puts the pod where its current deadline says, whatever went before.
func (c *Controller) schedule(p *pod, now time.Time) {
	if c.countPending(p, now); p.evicting {
		return
	}
	if p.wait.count > 0 && !p.dueForFailure(now) {
		p.wait = wait{}
	}
	d, ok := c.deadline(p, now)
	c.scheduleReprieve(p, ok && !d.at.After(now), now)
	if !ok || d.at.After(now) {
		p.overdue, p.reported = nil, false
	}
	switch {
	case !ok || p.reported:
		c.countdowns.remove(p)
		c.retries.remove(p)
		return
	case p.overdue != nil && !p.overdue.retryAt.IsZero():
		c.countdowns.remove(p)
		c.retries.put(p, p.overdue.retryAt)
	case p.overdue != nil:
		c.retries.remove(p)
		c.countdowns.put(p, p.overdue.due)
	case !d.at.After(now) && c.countdowns.holds(p) && !p.at.After(now):
		// It was due already, and keeps its place in the line.
		return
	default:
		c.retries.remove(p)
		c.countdowns.put(p, later(d.at, now))
	}
	if p.position == 1 {
		c.nudge()
	}
}

// retryNow ends every back-off. When the API server is back, waiting longer would only add to the outage.
func (c *Controller) retryNow() {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.clock.now()
	for _, p := range slices.Clone(c.retries) {
		p.overdue.failure = failure{retryAt: now}
		c.schedule(p, now)
	}
	for _, n := range slices.Clone(c.stamps) {
		n.stampFailure = failure{}
		c.scheduleStamp(n, now)
	}
}
