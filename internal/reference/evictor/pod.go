package evictor

import (
	"strconv"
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
	node            *node
	bound           time.Time
	// tolerations is shared with other pods, and never changed.
	tolerations []corev1.Toleration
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
	// reported means that a dry run has logged it since it last fell due.
	reported bool
}

func (c *Controller) deadline(p *pod, now time.Time) (deadline, bool) {
	if p.finished {
		return deadline{}, false
	}
	first, found := deadlineOf(p.tolerations, p.bound, p.node.taints, c.healthOf(p.node, now))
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
		c.podsListed = true
	})
}

func (c *Controller) observePod(seen *corev1.Pod, how sighting) {
	p := c.pods[seen.UID]
	if how.event == watch.Deleted || seen.DeletionTimestamp != nil || seen.Spec.NodeName == "" {
		if p != nil {
			c.removePod(p)
		}
		return
	}
	if p == nil {
		p = &pod{
			namespace: seen.Namespace,
			name:      seen.Name,
			uid:       seen.UID,
			node:      c.node(seen.Spec.NodeName),
			bound:     bindingTime(seen, how, &c.clock),
		}
		c.pods[p.uid] = p
		p.node.pods[p] = struct{}{}
	}
	p.version, p.listed = seen.ResourceVersion, how.list
	p.tolerations = c.tolerations.share(seen.Spec.Tolerations)
	c.useClaims(p, claimsOf(seen))
	condition := trueCondition(seen, corev1.DisruptionTarget)
	p.marked, p.markIsOurs = condition != nil, condition != nil && condition.Message == disruptionMessage
	c.scheduleChanged(p, how.at)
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

// tolerationPool holds one copy of each list of tolerations: most pods have the same few.
type tolerationPool map[string][]corev1.Toleration

// poolSize bounds the pool. Emptying it loses only some sharing.
const poolSize = 1024

func (pool tolerationPool) share(tolerations []corev1.Toleration) []corev1.Toleration {
	key := make([]byte, 0, 512)
	for _, t := range tolerations {
		for _, field := range [...]string{t.Key, string(t.Operator), t.Value, string(t.Effect)} {
			key = append(append(key, field...), 0)
		}
		if t.TolerationSeconds != nil {
			key = strconv.AppendInt(key, *t.TolerationSeconds, 10)
		}
		key = append(key, 0)
	}
	if shared, ok := pool[string(key)]; ok {
		return shared
	}
	if len(pool) >= poolSize {
		clear(pool)
	}
	pool[string(key)] = tolerations
	return tolerations
}
