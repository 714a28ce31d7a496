package evictor

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// pod is what the controller keeps of a Pod that is bound and not terminating.
type pod struct {
	ticket
	namespace, name string
	uid             types.UID
	version         string
	generation      int64
	node            *node
	bound           time.Time
	// tolerations is shared with other pods, and never changed.
	tolerations []corev1.Toleration
	limitings   []limiting
	wait        wait
	// orphaned is the deadline that it had when its Node was deleted.
	orphaned *deadline
	// claims name those that it uses, and rules are the DeviceTaintRules that give it a deadline.
	claims []string
	rules  []*rule
	// listed is the last list that held it.
	listed int
	// overdue is set from the first try at evicting it, for as long as it stays due.
	overdue *overdue
	// marked means that it carries DisruptionTarget, and markIsOurs that this program set that.
	marked, markIsOurs bool
	// reprieve is nil unless our mark has had to come off.
	reprieve *reprieve
	// evicting means that a job has it, and finished that nothing is left to do for it.
	evicting, finished bool
	// reported means that a dry run has logged it since it last fell due, and taken that another evictor has just evicted it.
	reported, taken bool
}

func (c *Controller) deadline(p *pod, now time.Time) (deadline, bool) {
	if p.finished {
		return deadline{}, false
	}
	first, found := p.nodeDeadline()
	if len(p.claims) > 0 {
		return c.orByDevice(p, first, found, now)
	}
	return first, found
}

func (c *Controller) podFeed() feed {
	return newFeed(c, "pods", &c.podLink, c.observePod, func(list int) {
		for _, p := range c.pods {
			if p.listed != list {
				c.removePod(p)
			}
		}
		c.listedOnce(&c.podsListed)
	})
}

func (c *Controller) observePod(seen *corev1.Pod, how sighting) {
	p := c.pods[seen.UID]
	if how.event == watch.Deleted || seen.DeletionTimestamp != nil || seen.Spec.NodeName == "" {
		switch {
		case p == nil || p.taken:
		case c.options.DryRun && how.live() && evictedForTaint(seen):
			c.compare(p, how.at)
		default:
			c.removePod(p)
		}
		return
	}
	tolerations := c.tolerations.share(seen.Spec.Tolerations)
	if p == nil {
		p = &pod{
			namespace:   seen.Namespace,
			name:        seen.Name,
			uid:         seen.UID,
			node:        c.node(seen.Spec.NodeName),
			bound:       bindingTime(seen, how, &c.clock),
			tolerations: tolerations,
		}
		c.pods[p.uid] = p
		p.node.pods[p] = struct{}{}
	}
	p.version, p.generation, p.listed = seen.ResourceVersion, seen.Generation, how.list
	p.setTolerations(tolerations, how.at)
	c.useClaims(p, claimsOf(seen))
	condition := trueCondition(seen, corev1.DisruptionTarget)
	p.marked, p.markIsOurs = condition != nil, condition != nil && condition.Message == disruptionMessage
	c.scheduleChanged(p, how.at)
	if p.edited() && len(p.node.taints) > 0 {
		c.scheduleStamp(p.node, how.at)
	}
}

func (c *Controller) removePod(p *pod) {
	p.finished = true
	c.countdowns.remove(p)
	c.retries.remove(p)
	c.dropReprieve(p)
	c.useClaims(p, nil)
	c.countPending(p, c.clock.now())
	delete(c.pods, p.uid)
	delete(p.node.pods, p)
	c.dropIfUnused(p.node)
}

func trueCondition(p *corev1.Pod, kind corev1.PodConditionType) *corev1.PodCondition {
	for i := range p.Status.Conditions {
		if c := &p.Status.Conditions[i]; c.Type == kind && c.Status == corev1.ConditionTrue {
			return c
		}
	}
	return nil
}
