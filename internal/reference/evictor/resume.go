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

// heed takes the leader's word for a taint that this replica saw late, or not coming at all, and reports whether that moved it.
// A record that comes back with a saved Node, or is read again after the server's clock has jumped, is older than the taint can be.
func (t *taint) heed(told *taint) (moved bool) {
	if told == nil || !told.bears(t.stamp) || told.value != t.value || told.began().Before(t.absentAt) {
		return false
	}
	early := t.began().Sub(told.began())
	if moved = early >= sameMoment || t.presumed && early <= -sameMoment; moved {
		t.form, t.past = told.form, told.past
	}
	t.presumed, t.absentAt = false, later(t.absentAt, t.began().Add(-sameMoment))
	return moved
}

// resumeAll is called once both lists are in.
func (c *Controller) resumeAll() {
	now := c.clock.now()
	for _, n := range c.nodes {
		c.resumePods(n, now)
		c.taintsChanged(n, now)
		c.scheduleStamp(n, now)
	}
}

// resumePods is for taints that began before this process saw them. A pod that was edited
// since the record was written, or has none, may have had no limit until then, so its countdown begins now.
func (c *Controller) resumePods(n *node, now time.Time) {
	for p := range n.pods {
		if told := n.record.pod(p.uid); told != nil && told.Generation == p.generation {
			for _, l := range told.Limited {
				p.limit(l.Key, earlier(c.clock.fromServer(l.Since), now))
			}
		} else if p.edited() {
			for i := range n.taints {
				p.limit(n.taints[i].key, now)
			}
		}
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
