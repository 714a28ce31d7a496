package evictor

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// What a rewrite of the Node dropped is put back, but a tool that keeps doing so gets its way.
const (
	maxStampWrites  = 3
	maxRecordWrites = 10
)

// needsStamp is for a taint without timeAdded. One that is removed and added again loses its stamp, so a stamp shows that it stayed.
func (n *node) needsStamp(t *taint) bool {
	return t.stamp.IsZero() && t.writes < maxStampWrites && !n.applier.exists
}

func (c *Controller) stampFor(t *taint) time.Time {
	return c.clock.toServer(t.since).Truncate(time.Second)
}

// stamping is one write to a version of a Node.
type stamping struct {
	node, version string
	// stamps are the taints that get one, as ours.
	stamps []taint
	// record is nil if the annotation is to go.
	record *record
	// annotated means that the Node has annotations of any kind.
	annotated bool
}

// unwritten reports whether the Node lacks a stamp or its record.
func (c *Controller) unwritten(n *node) bool {
	for i := range n.taints {
		if n.needsStamp(&n.taints[i]) {
			return true
		}
	}
	wanted := c.recordFor(n)
	return n.exists && !n.record.tells(wanted) && (n.recordWrites < maxRecordWrites || !n.written.tellsStartsOf(wanted))
}

func (c *Controller) scheduleStamp(n *node, now time.Time) {
	switch {
	case c.options.NoStamps || c.options.DryRun || n.stamping:
	case n.version == n.stampedVersion || !c.unwritten(n):
		n.stampFailure = failure{}
		c.stamps.remove(n)
	case !c.stamps.holds(n) || n.at.After(now):
		c.stamps.put(n, later(n.stampFailure.retryAt, now))
		c.nudge()
	}
}

// stampJob writes down when the node's countdowns began, for whoever runs next.
func (c *Controller) stampJob(t term, n *node) job {
	return job{cost: 1, claim: func() func(context.Context) {
		c.stamps.remove(n)
		if !c.unwritten(n) { // the pod that it was for has gone
			return func(context.Context) {}
		}
		n.stamping = true
		s := stamping{node: n.name, version: n.version, record: c.recordFor(n), annotated: n.annotated}
		for i := range n.taints {
			if taint := &n.taints[i]; n.needsStamp(taint) {
				// The watch may bring the stamp back before the reply comes.
				taint.ours = c.stampFor(taint)
				s.stamps = append(s.stamps, *taint)
			}
		}
		return func(ctx context.Context) {
			err := errNotLeading
			if t.leading() {
				err = c.api.stampNode(ctx, s)
			}
			c.settleStamp(ctx, n, s, err)
		}
	}}
}

// settleStamp records how a try ended.
func (c *Controller) settleStamp(ctx context.Context, n *node, s stamping, err error) {
	outdated := apierrors.IsConflict(err) || apierrors.IsNotFound(err)

	c.mu.Lock()
	now := c.clock.now()
	// A patch for an old version may also fail as invalid, if what it points to is gone.
	outdated = outdated || apierrors.IsInvalid(err) && n.version != s.version
	if err == nil {
		for _, stamped := range s.stamps {
			if t := taintOf(n.taints, stamped.key); t != nil && t.ours.Equal(stamped.ours) {
				t.writes++
			}
		}
		if !n.written.tellsStartsOf(s.record) {
			n.recordWrites = 0
		}
		n.written = s.record
		n.recordWrites++
	}
	if err == nil || outdated {
		n.stampedVersion, n.stampFailure = s.version, failure{}
	} else {
		n.stampFailure.again(now)
	}
	n.stamping = false
	c.scheduleStamp(n, now)
	c.mu.Unlock()

	switch {
	case err == nil:
		for _, t := range s.stamps {
			c.log.Info("Stamped taint", "node", n.name, "taint", t.key, "timeAdded", t.ours, "writes", t.writes+1)
		}
	case !outdated:
		c.report(ctx, Stamping, err, "node", n.name)
	}
}
