package evictor

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// endOfTime is more seconds than lie between any two timestamps of the API,
// whose years have four digits. Longer tolerations cannot run out.
const endOfTime = 1 << 39

// deadline says when a pod must go, and why.
type deadline struct {
	at time.Time
	// key and value name the taint.
	key, value string
	// tolerated is false if no toleration matches. Otherwise seconds count from start.
	tolerated bool
	seconds   int64
	start     time.Time
	cause     cause
}

func (d deadline) byDevice() bool { return d.cause.claim != nil }

// from returns false if the limit never runs out.
func (l limit) from(start time.Time, f form) (deadline, bool) {
	if l.forever || l.seconds > endOfTime {
		return deadline{}, false
	}
	// Whole seconds are added, because a time.Duration ends at 292 years.
	at := time.Unix(start.Unix()+l.seconds, int64(start.Nanosecond()))
	return deadline{at: at, key: f.key, value: f.value, tolerated: l.matched, seconds: l.seconds, start: start}, true
}

// nodeDeadline applies the rule: the earliest deadline that any taint of its
// node gives the pod. It returns false if the pod may stay for ever.
func (p *pod) nodeDeadline() (first deadline, found bool) {
	if p.orphaned != nil {
		return *p.orphaned, true
	}
	n := p.node
	for i := range n.taints {
		d, ok := p.deadlineFor(&n.taints[i])
		if marksFailure(d.key) {
			d.at, ok = later(d.at, later(n.awaitedUntil, p.wait.until)), !n.ready
		}
		if ok && (!found || d.at.Before(first.at)) {
			first, found = d, true
		}
	}
	return first, found
}

// deadlineFor is the deadline that one taint gives. A new form of it goes on with the countdown.
// If the pod tolerates that form for less time, it keeps its deadline, or as much as a new countdown would give.
func (p *pod) deadlineFor(t *taint) (deadline, bool) {
	l := nodeLimit(p.tolerations, t.form)
	if l.forever {
		return deadline{}, false
	}
	start, promised := p.countdownOn(t, l)
	if spare := promised.seconds - l.seconds; spare > int64(t.since.Sub(start).Seconds()) {
		start = later(start, t.since)
	} else if spare > 0 {
		start = start.Add(time.Duration(spare) * time.Second)
	}
	return l.from(start, t.form)
}

// countdownOn returns since when the pod has been under a countdown for a taint that now gives it that limit, and the limit that it had then.
func (p *pod) countdownOn(t *taint, now limit) (start time.Time, first limit) {
	floor := later(p.bound, p.limitedSince(t.key))
	start, first = t.since, now
	for i := len(t.past) - 1; i >= 0 && start.After(floor); i-- {
		before := nodeLimit(p.tolerations, t.past[i])
		if before.forever {
			break
		}
		start, first = t.past[i].since, before
	}
	return later(start, floor), first
}

func (d deadline) reason() string {
	taint := (&corev1.Taint{Key: d.key, Value: d.value, Effect: corev1.TaintEffectNoExecute}).ToString()
	if d.byDevice() {
		taint += fmt.Sprintf(" on device %s of claim %s (from %s/%s)", d.cause.device, d.cause.claim.name.Name, d.cause.resource, d.cause.name)
	}
	if !d.tolerated {
		return fmt.Sprintf("taint %s is not tolerated", taint)
	}
	return fmt.Sprintf("taint %s was tolerated for %ds from %s", taint, d.seconds, d.start.UTC().Format(time.RFC3339))
}
