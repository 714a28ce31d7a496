package judge

import (
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// The rule. For a pod bound to a node, each NoExecute taint there gives a deadline:
//
//	no toleration matches                            now
//	a matching toleration has no tolerationSeconds   never
//	otherwise                                        start + tolerationSeconds
//
// where start is the later of the taint's start and the pod's binding. The
// pod's deadline is the earliest of them.
//
// The taints of the pod's devices count too. As the API documents them, they differ in three ways:
//
//	the tolerations are those of the claim that holds the device, not the pod's
//	start is the taint's start alone, however late the pod came
//	a taint that is not tolerated may wait for a timeAdded that lies ahead

// grace is what a pod's tolerations say about one taint.
type grace struct {
	matched bool
	forever bool
	// shortest and longest are the least and greatest finite seconds that match.
	shortest, longest int64
	// first is the seconds of the first match, or nil if that has none.
	first *int64
	// waits means that an untolerated taint may wait for its start.
	waits bool
	// withEffect is what those of a claim's tolerations say that name an effect, if that differs.
	withEffect *grace
}

// graceOf is what answers the taint, for a pod with those tolerations of its own.
func (a activeTaint) graceOf(own []corev1.Toleration) grace {
	tolerations := a.tolerations(own)
	g := graceFor(a.Taint, tolerations)
	if a.grip == nil {
		return g
	}
	g.waits = a.postdated
	named := graceFor(a.Taint, slices.DeleteFunc(slices.Clone(tolerations), func(t corev1.Toleration) bool { return t.Effect == "" }))
	if named.waits = g.waits; named.forever != g.forever {
		g.withEffect = &named
	}
	return g
}

func graceFor(taint Taint, tolerations []corev1.Toleration) grace {
	var g grace
	finite := false
	for _, toleration := range tolerations {
		if !tolerates(toleration, taint) {
			continue
		}
		seconds := toleration.TolerationSeconds
		if !g.matched {
			g.matched, g.first = true, seconds
		}
		switch {
		case seconds == nil:
			g.forever = true
		case finite:
			g.shortest, g.longest = min(g.shortest, *seconds), max(g.longest, *seconds)
		default:
			g.shortest, g.longest, finite = *seconds, *seconds, true
		}
	}
	return g
}

// deadline is the window that one taint gives. The API does not say which of
// several finite tolerations counts, so it runs from the shortest to the longest.
func (g grace) deadline(start Interval) Interval {
	switch {
	case !g.matched && g.waits:
		return Interval{longAgo, start.To}
	case !g.matched:
		return instant(longAgo)
	case g.forever:
		return instant(Never)
	}
	return Interval{countdown(start.From, g.shortest), countdown(start.To, g.longest)}
}

const maxSeconds = int64(Never / time.Second)

func countdown(start time.Duration, seconds int64) time.Duration {
	if seconds > maxSeconds {
		return far
	}
	return after(start, time.Duration(max(seconds, 0))*time.Second)
}

func tolerates(toleration corev1.Toleration, taint Taint) bool {
	if toleration.Effect != "" && toleration.Effect != taint.Effect {
		return false
	}
	if toleration.Key != "" && toleration.Key != taint.Key {
		return false
	}
	switch toleration.Operator {
	case corev1.TolerationOpExists:
		return true
	case corev1.TolerationOpEqual, "":
		return toleration.Value == taint.Value
	case corev1.TolerationOpGt:
		return numericallyLess(toleration.Value, taint.Value)
	case corev1.TolerationOpLt:
		return numericallyLess(taint.Value, toleration.Value)
	}
	return false
}

func numericallyLess(a, b string) bool {
	x, okA := plainInteger(a)
	y, okB := plainInteger(b)
	return okA && okB && x < y
}

// plainInteger refuses "+1" and "01", as the API does.
func plainInteger(s string) (int64, bool) {
	n, err := strconv.ParseInt(s, 10, 64)
	return n, err == nil && strconv.FormatInt(n, 10) == s
}
