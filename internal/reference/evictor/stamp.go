package evictor

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// maxStampWrites bounds the stamps for one countdown. A stamp that a rewrite
// dropped is put back, but a tool that keeps stripping it gets its way.
const maxStampWrites = 3

func (t taint) needsStamp() bool {
	return (t.stamp.IsZero() || t.inherited && !t.stamp.Equal(t.startStamp)) && t.writes < maxStampWrites
}

func (c *Controller) scheduleStamp(n *node, now time.Time) {
	switch {
	case c.options.NoStamps || c.options.DryRun || n.stamping:
	case n.version == n.stampedVersion || n.applier.exists || !slices.ContainsFunc(n.taints, taint.needsStamp):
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
		n.stamping = true
		version := n.version
		var stamped []taint
		for i := range n.taints {
			if taint := &n.taints[i]; taint.needsStamp() {
				stamped = append(stamped, *taint)
				// The watch may bring the stamp back before the reply comes.
				taint.ours = taint.startStamp
			}
		}
		return func(ctx context.Context) {
			err := errNotLeading
			if t.leading() {
				err = c.api.stampNode(ctx, n.name, version, stamped)
			}
			c.settleStamp(ctx, n, version, stamped, err)
		}
	}}
}

// settleStamp records how a try ended. stamped holds the taints as they were before it.
func (c *Controller) settleStamp(ctx context.Context, n *node, version string, stamped []taint, err error) {
	outdated := apierrors.IsConflict(err) || apierrors.IsNotFound(err)

	c.mu.Lock()
	now := c.clock.now()
	// A patch for an old version may also fail as invalid, if its taint's index is gone.
	outdated = outdated || apierrors.IsInvalid(err) && n.version != version
	for _, before := range stamped {
		i := slices.IndexFunc(n.taints, func(t taint) bool { return t.key == before.key && t.start.Equal(before.start) })
		switch {
		case i < 0:
		case err == nil:
			n.taints[i].writes++
		case outdated:
			n.taints[i].ours = before.ours
		}
	}
	if err == nil || outdated {
		n.stampedVersion, n.stampFailure = version, failure{}
	} else {
		n.stampFailure.again(now)
	}
	n.stamping = false
	c.scheduleStamp(n, now)
	c.mu.Unlock()

	switch {
	case err == nil:
		for _, t := range stamped {
			c.log.Info("Stamped taint", "node", n.name, "taint", t.key, "timeAdded", t.startStamp.UTC(), "writes", t.writes+1)
		}
	case !outdated:
		c.report(ctx, Stamping, err, "node", n.name)
	}
}
