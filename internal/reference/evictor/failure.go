package evictor

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// The not-ready and unreachable taints tell of one failure. While the node is not Ready, they share a countdown.

// briefLift is how soon a node lifecycle that has just started puts back the failure taint that it took off.
const briefLift = time.Second

func marksFailure(key string) bool {
	return key == corev1.TaintNodeNotReady || key == corev1.TaintNodeUnreachable
}

// sameCountdown reports whether taints with these keys may take each other's place.
func sameCountdown(a, b string) bool { return a == b || marksFailure(a) && marksFailure(b) }

func failureTaint(taints []taint) *taint {
	if i := slices.IndexFunc(taints, func(t taint) bool { return marksFailure(t.key) }); i >= 0 {
		return &taints[i]
	}
	return nil
}

func (n *node) hasFailureTaint() bool { return failureTaint(n.taints) != nil }

func isReady(n *corev1.Node) bool {
	return slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// lift is a failure taint that was taken off a node that is not Ready.
type lift struct {
	taint *taint
	at    time.Time
}

// forerunner returns the failure taint whose place a new one takes, or nil.
func (n *node) forerunner(t *taint, clock *clock) *taint {
	if standing := failureTaint(n.taints); standing != nil {
		return standing
	}
	// A watch that was behind brings a long lift all at once, but with an old timeAdded.
	if t.since.Sub(n.lift.at) < briefLift && t.since.Sub(clock.fromServer(t.stamp)) < sameMoment {
		return n.lift.taint
	}
	return nil
}

// noteLift must be called before the node takes its new taints.
func (n *node) noteLift(taints []taint, ready bool, how sighting) {
	if standing := failureTaint(n.taints); ready || !how.live() || failureTaint(taints) != nil {
		n.lift = lift{}
	} else if standing != nil {
		n.lift = lift{standing, how.at}
	}
}
