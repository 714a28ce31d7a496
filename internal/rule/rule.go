// Package rule says when a pod is due. Taints and tolerations go in, and a window comes out.
//
// For a pod bound to a node, each NoExecute taint there gives a deadline:
//
//	no toleration matches                            start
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
package rule

import (
	"math"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// Never is later than any deadline.
	Never time.Duration = math.MaxInt64
	// Far stands for a finite time too distant to count. A pod with that deadline is still under a countdown.
	Far = Never - 1
	// MostSeconds is the most that a time.Duration holds.
	MostSeconds = int64(Never / time.Second)
)

// Window is the earliest and the latest time for something, from any origin.
type Window struct{ From, To time.Duration }

// Grace is what a list of tolerations says about one taint.
type Grace struct {
	Matched, Forever bool
	// FailsOver means that First, which names a failed node's taint and has a limit, may count
	// in place of Forever, which only a catch-all gives.
	FailsOver bool
	// Shortest and Longest are the least and greatest finite seconds that match.
	Shortest, Longest int64
	// First is the first toleration that matches.
	First *corev1.Toleration
}

// GraceOf reads the tolerations for one taint.
func GraceOf(taint corev1.Taint, tolerations []corev1.Toleration) Grace {
	var g Grace
	finite, named := false, false
	for i, toleration := range tolerations {
		if !Tolerates(toleration, taint) {
			continue
		}
		if !g.Matched {
			g.Matched, g.First = true, &tolerations[i]
		}
		switch seconds := toleration.TolerationSeconds; {
		case seconds == nil:
			g.Forever, named = true, named || toleration.Key != ""
		case finite:
			g.Shortest, g.Longest = min(g.Shortest, *seconds), max(g.Longest, *seconds)
		default:
			g.Shortest, g.Longest, finite = *seconds, *seconds, true
		}
	}
	g.FailsOver = g.Forever && !named && g.First.TolerationSeconds != nil &&
		(g.First.Key == corev1.TaintNodeNotReady || g.First.Key == corev1.TaintNodeUnreachable)
	return g
}

// Deadline is the window that one taint gives. The API does not say which of
// several finite tolerations counts, so it runs from the shortest to the longest.
func (g Grace) Deadline(start Window) Window {
	if g.Forever {
		return Window{Never, Never}
	}
	return Window{countdown(start.From, g.Shortest), countdown(start.To, g.Longest)}
}

func countdown(start time.Duration, seconds int64) time.Duration {
	if seconds > MostSeconds || start > Far-time.Duration(max(seconds, 0))*time.Second {
		return Far
	}
	return start + time.Duration(max(seconds, 0))*time.Second
}

// Tolerates reports whether a toleration matches a taint.
func Tolerates(toleration corev1.Toleration, taint corev1.Taint) bool {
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
