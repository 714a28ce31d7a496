package evictor

import "time"

// LostAfter is how long the API server may be out of reach before it counts as lost.
const LostAfter = 5 * time.Second

// link is one of the controller's lines to the API server: a watch, or its looks at the clock.
type link struct {
	// downSince is zero while it works, or else from when an answer is owed.
	downSince time.Time
	// behind means that a read has shown something that the watch has not brought, and that it has been silent since.
	behind bool
}

func (l *link) downFor() time.Duration {
	if l.downSince.IsZero() {
		return 0
	}
	return max(time.Since(l.downSince), 0)
}

// awaitAnswer has the link count as down until it is answered.
func (c *Controller) awaitAnswer(l *link) { c.awaitAnswerIn(0, l) }

func (c *Controller) awaitAnswerIn(wait time.Duration, l *link) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l.downSince.IsZero() {
		l.downSince = time.Now().Add(wait)
	}
}

func (c *Controller) answered(l *link) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.nodesListed && (l == &c.nodeLink || l == &c.clockLink) && l.downFor() >= LostAfter {
		c.regained()
		if l == &c.clockLink {
			c.serverBack = c.clock.now()
		}
	}
	l.downSince = time.Time{}
}

func (c *Controller) isBehind(l *link) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return l.behind
}

// lost reports whether nodes' reports may be failing to reach the API server, or to come from it.
func (c *Controller) lost() bool {
	return max(c.nodeLink.downFor(), c.clockLink.downFor()) >= LostAfter
}

// serverAwaySince reports whether the API server has been out of reach since then, and not just a watch broken.
func (c *Controller) serverAwaySince(then time.Time) bool {
	return c.clockLink.downFor() >= LostAfter || c.serverBack.After(then)
}

// Staleness is for how long a watch has been broken, or the API server has not answered.
func (c *Controller) Staleness() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	v := &c.devices
	return max(c.nodeLink.downFor(), c.podLink.downFor(), c.clockLink.downFor(), v.claimLink.downFor(), v.sliceLink.downFor(), v.ruleLink.downFor())
}
