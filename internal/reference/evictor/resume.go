package evictor

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A process that starts has seen nothing appear. It goes by the records of those before it,
// and by timeAdded only for a taint that may have come while none of them was watching.

// recordDelay is how long before its end a leader may have seen a taint and not yet recorded it.
const recordDelay = 5 * time.Second

// resumeTaint dates a taint that was there at the start.
func (c *Controller) resumeTaint(t *taint, seen *corev1.Node, r *record) {
	told := r.taint(t.key, t.since, &c.clock)
	if told != nil && told.bears(t.stamp) {
		t.follow(told)
		return
	}
	t.presumed = true
	// Where nobody keeps records, any timeAdded may be one that an earlier process knew to be false.
	if t.stamp.IsZero() || c.options.NoStamps || t.stamp.Before(seen.CreationTimestamp.Time) {
		return
	}
	if added := c.clock.fromServer(t.stamp); told == nil || !added.Before(told.since.Add(-sameMoment)) {
		t.since = earlier(added, t.since)
	}
}

// heed takes the leader's word for a taint that this replica saw late, or not coming at all.
// A record that comes back with a saved Node is older than the taint can be.
func (t *taint) heed(told *taint) {
	if told == nil || !told.bears(t.stamp) || told.value != t.value || told.began().Before(t.absentAt) {
		return
	}
	if early := t.began().Sub(told.began()); early >= sameMoment || t.presumed && early <= -sameMoment {
		t.form, t.past = told.form, told.past
	}
	t.presumed = false
}

// resumePods is called once both lists are in. A pod that was edited while nobody
// watched may have had no limit until then, so its countdown begins now.
func (c *Controller) resumePods() {
	now := c.clock.now()
	for _, n := range c.nodes {
		if n.record == nil {
			c.scheduleStamp(n, now)
			continue
		}
		for p := range n.pods {
			if told := n.record.pod(p.uid); told != nil && told.Generation == p.generation {
				for _, l := range told.Limited {
					p.limitings = append(p.limitings, limiting{l.Key, earlier(c.clock.fromServer(l.Since), now)})
				}
			} else if p.edited() {
				for i := range n.taints {
					if t := &n.taints[i]; !t.presumed {
						p.limitings = append(p.limitings, limiting{t.key, now})
					}
				}
			}
		}
		c.taintsChanged(n, now)
		c.scheduleStamp(n, now)
	}
}

// TakeOver tells a controller that is about to act when another last did. A taint that the other
// did not record came later, whatever its timeAdded says. If there was no other, pass the present
// time: every pod then gets its whole toleration, as when Kubernetes' controller starts.
func (c *Controller) TakeOver(lastActed time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now, watchedUntil := c.clock.now(), c.clock.at(lastActed).Add(-recordDelay)
	for _, n := range c.nodes {
		for i := range n.taints {
			if t := &n.taints[i]; t.presumed && t.began().Before(watchedUntil) {
				forms := t.forms()
				forms[0].since = t.seenAt
				t.form, t.past, t.presumed = forms[len(forms)-1], forms[:len(forms)-1], false
				c.taintsChanged(n, now)
			}
		}
	}
}
