package evictor

import (
	"iter"
	"slices"
	"time"
)

// cause is what a deadline rests on, if a device gives it. It is zero for a node's.
type cause struct {
	origin
	device string
	// claim is replaced, and never changed, when the API's is.
	claim *claim
}

// deviceDeadlines applies the rule to each source of taints on each of the pod's devices. The
// tolerations are the claim's, and a countdown runs from timeAdded, however late the pod came.
func (c *Controller) deviceDeadlines(p *pod) iter.Seq[deadline] {
	return func(yield func(deadline) bool) {
		v := &c.devices
		if !v.complete() {
			return
		}
		for _, name := range p.claims {
			held := v.claims[p.claimName(name)]
			if held == nil || !slices.Contains(held.reserved, p.uid) {
				continue
			}
			for _, device := range held.devices {
				offer := func(from origin, taints []form) bool {
					d, found := device.deadlineOf(taints)
					d.cause = cause{from, device.name, held}
					return !found || yield(d)
				}
				for _, s := range v.pools[device.pool].current() {
					if !offer(s.origin, s.taints[device.name]) {
						return
					}
				}
				for _, r := range v.rules {
					if r.selects(device) && !offer(r.origin, r.taints) {
						return
					}
				}
			}
		}
	}
}

func (device heldDevice) deadlineOf(taints []form) (first deadline, found bool) {
	for _, t := range taints {
		if d, ok := deviceLimit(device.tolerations, t).from(t.since, t); ok && (!found || d.at.Before(first.at)) {
			first, found = d, true
		}
	}
	return first, found
}

// orByDevice returns the earliest of the node's deadline and the devices'. A tie does not depend on the order of a map.
// If both are due, tries take turns, so that one that cannot be confirmed does not shield the pod from the other.
func (c *Controller) orByDevice(p *pod, byNode deadline, nodeGives bool, now time.Time) (deadline, bool) {
	var first deadline
	found := false
	for d := range c.deviceDeadlines(p) {
		if !found || d.at.Before(first.at) || d.at.Equal(first.at) && d.cause.name < first.cause.name {
			first, found = d, true
		}
	}
	if !found {
		return byNode, nodeGives
	} else if !nodeGives {
		return first, true
	}
	nodesTurn := !first.at.Before(byNode.at)
	if p.overdue != nil && p.overdue.tried != nil && !later(first.at, byNode.at).After(now) {
		nodesTurn = p.overdue.tried.claim != nil
	}
	if nodesTurn {
		return byNode, true
	}
	return first, true
}

func (c *Controller) causeOf(p *pod, now time.Time) cause {
	if len(p.claims) == 0 {
		return cause{}
	}
	d, _ := c.deadline(p, now)
	return d.cause
}
