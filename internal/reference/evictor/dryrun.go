package evictor

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A dry run sets each eviction that the cluster's own evictor makes beside what this one would have done.

// agreement is how far apart two evictors may act and still agree. It is also ample for a node's watch to catch up with a pod's.
const agreement = 3 * time.Second

func evictedForTaint(seen *corev1.Pod) bool {
	mark := trueCondition(seen, corev1.DisruptionTarget)
	return seen.DeletionTimestamp != nil && mark != nil && (mark.Reason == disruptionReason || mark.Reason == deviceReason)
}

// compare logs the answer for a pod that another evictor took then, and forgets the pod.
func (c *Controller) compare(p *pod, taken time.Time) {
	about := []any{"pod", p.namespace + "/" + p.name, "uid", p.uid, "node", p.node.name}
	answer := func() (message string, more []any, settled bool) {
		d, due := c.deadline(p, taken)
		if !due {
			return "Would have spared pod", []any{"reference", "spared"}, false
		}
		more = []any{"reason", d.reason(), "deadline", d.at.UTC()}
		switch {
		case p.overdue != nil && taken.Sub(p.overdue.due) > agreement:
			return "Would have evicted pod sooner", append(more, "reference", "sooner"), true
		case d.at.Sub(taken) > agreement:
			return "Would have evicted pod later", append(more, "reference", "later"), false
		}
		return "Would have evicted pod too", append(more, "reference", "same"), true
	}
	message, more, settled := answer()
	if settled {
		c.log.Info(message, append(about, more...)...)
		c.removePod(p)
		return
	}
	// The taint that it went for may be still on its way here.
	p.taken = true
	time.AfterFunc(agreement, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if !p.finished {
			if again, now, settled := answer(); settled {
				message, more = again, now
			}
			c.removePod(p)
		}
		c.log.Info(message, append(about, more...)...)
	})
}
