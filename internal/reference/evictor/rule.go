package evictor

import (
	"fmt"
	"math"
	"time"

	"github.com/go-logr/logr"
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

// deadlineOf applies the rule: the earliest deadline that any taint gives the
// pod. It returns false if the pod may stay for ever.
func deadlineOf(tolerations []corev1.Toleration, bound time.Time, taints []taint, node health) (first deadline, found bool) {
	for i := range taints {
		t := &taints[i]
		d := deadline{key: t.key, value: t.value, start: later(t.start, bound)}
		d.seconds, d.tolerated = longestToleration(tolerations, t)
		if d.seconds > endOfTime || t.marksFailure() && node.ready {
			continue
		}
		// Whole seconds are added, because a time.Duration ends at 292 years.
		d.at = time.Unix(d.start.Unix()+d.seconds, int64(d.start.Nanosecond()))
		if t.marksFailure() {
			d.at = later(d.at, node.awaitedUntil)
		}
		if !found || d.at.Before(first.at) {
			first, found = d, true
		}
	}
	return first, found
}

// longestToleration returns for how many seconds, 0 or more, the taint is tolerated.
func longestToleration(tolerations []corev1.Toleration, t *taint) (seconds int64, matched bool) {
	// The API admits Gt and Lt only where their feature gate is on, so a pod that has them means them.
	const comparisons = true
	against := corev1.Taint{Key: t.key, Value: t.value, Effect: corev1.TaintEffectNoExecute}
	for i := range tolerations {
		toleration := &tolerations[i]
		if !toleration.ToleratesTaint(logr.Discard(), &against, comparisons) {
			continue
		}
		if toleration.TolerationSeconds == nil {
			return math.MaxInt64, true
		}
		seconds, matched = max(seconds, *toleration.TolerationSeconds), true
	}
	return seconds, matched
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
