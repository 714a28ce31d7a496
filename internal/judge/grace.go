package judge

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/rule"
)

// grace is the rule's reading of a pod's tolerations for one taint.
type grace struct {
	rule.Grace
	// waits means that an untolerated taint may wait for its start.
	waits bool
	// wild is a misreading that may give any deadline, or none.
	wild bool
}

func graceFor(taint Taint, tolerations []corev1.Toleration) grace {
	return grace{Grace: rule.GraceOf(corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect}, tolerations)}
}

// graceOf reads the tolerations that answer the taint: a claim's for a device, and the pod's own for a node.
func (a *activeTaint) graceOf(own []corev1.Toleration) grace {
	if a.grip == nil {
		return graceFor(a.Taint, own)
	}
	g := graceFor(a.Taint, a.grip.claim.Tolerations)
	g.waits, g.FailsOver = a.postdated, false
	return g
}

func (g grace) deadline(start Interval) Interval {
	switch {
	case g.wild:
		return anyTimeOrNever
	case !g.Matched && g.waits:
		return Interval{longAgo, start.To}
	case !g.Matched:
		return instant(longAgo)
	}
	return Interval(g.Deadline(rule.Window(start)))
}
