package judge

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// rejectedForTaint is the reason that a kubelet gives when it turns away an untolerated pod.
const rejectedForTaint = "TaintToleration"

// podState is what bears on a pod's deadline, from one change to the next.
type podState struct {
	at          Interval
	node        string
	bound       Interval
	tolerations []corev1.Toleration
	hasDevices  bool
	phase       corev1.PodPhase
	// rejected is when the kubelet turned it away for a taint, if it did.
	rejected *Interval
	// edits counts the edits to its tolerations so far, and story tells the last.
	edits       int
	firstEdited time.Duration
	story       string
	// limitings are the edits that may have put a limit on an infinite toleration.
	limitings []limiting
}

func finished(phase corev1.PodPhase) bool {
	return phase == corev1.PodSucceeded || phase == corev1.PodFailed
}

// podStates follows a pod up to its deletion, leaving out what the subject wrote to its tolerations.
func podStates(pod Pod, t timing) []podState {
	first := pod.Versions[0]
	states := append(make([]podState, 0, few), podState{at: first.At, node: first.Node, bound: first.At, tolerations: first.Tolerations, hasDevices: len(pod.Claims) > 0})
	for _, version := range pod.Versions {
		if version.leaving() {
			break
		}
		next, changed := states[len(states)-1], false
		if version.Node != next.node {
			next.node, next.bound, changed = version.Node, version.At, true
		}
		if finished(version.Phase) && !finished(next.phase) {
			next.phase, changed = version.Phase, true
			if version.Reason == rejectedForTaint {
				next.rejected = new(version.At)
			}
		}
		if t.ordinary(version.Actor) && !sameTolerations(version.Tolerations, next.tolerations) {
			next.story = editStory(next.tolerations, version)
			next.tolerations, changed = version.Tolerations, true
			if next.edits++; next.edits == 1 {
				next.firstEdited = version.At.From
			}
		}
		if changed {
			next.at = latest(next.at, version.At)
			next.noteLimiting(&states[len(states)-1], t)
			states = append(states, next)
		}
	}
	return append(make([]podState, 0, len(states)), states...)
}

// finish indexes the version in which the pod had finished before it began to go, or is -1.
func (p Pod) finish() int {
	i := slices.IndexFunc(p.Versions, func(v PodVersion) bool { return v.leaving() || finished(v.Phase) })
	if i >= 0 && p.Versions[i].leaving() {
		return -1
	}
	return i
}

func (p Pod) ranBefore(i int) bool {
	return slices.ContainsFunc(p.Versions[:i], func(v PodVersion) bool { return v.Phase == corev1.PodRunning })
}

func (v PodVersion) leaving() bool { return v.Deleting || v.Gone }

// removal is the version in which the pod began to go, if it has.
func (p *Pod) removal() (PodVersion, bool) {
	for i := range p.Versions {
		if p.Versions[i].leaving() {
			return p.Versions[i], true
		}
	}
	return PodVersion{}, false
}

// eviction is when the pod began to go, if it has and the scenario did not delete it.
func (p *Pod) eviction() (Interval, bool) {
	version, removed := p.removal()
	return version.At, removed && !version.ByStep
}

func sameMatch(a, b corev1.Toleration) bool {
	return a.Key == b.Key && a.Operator == b.Operator && a.Value == b.Value && a.Effect == b.Effect
}

func sameToleration(a, b corev1.Toleration) bool {
	x, y := a.TolerationSeconds, b.TolerationSeconds
	return sameMatch(a, b) && (x == y || (x != nil && y != nil && *x == *y))
}

func sameTolerations(a, b []corev1.Toleration) bool { return slices.EqualFunc(a, b, sameToleration) }

func editStory(before []corev1.Toleration, edit PodVersion) string {
	for i, now := range edit.Tolerations {
		if i < len(before) && sameMatch(before[i], now) && !sameToleration(before[i], now) {
			return fmt.Sprintf("tolerationSeconds went from %s to %s at %s", secondsOf(before[i]), secondsOf(now), clock(edit.At.To))
		}
	}
	return "its tolerations were edited at " + clock(edit.At.To)
}

func secondsOf(toleration corev1.Toleration) string {
	if toleration.TolerationSeconds == nil {
		return "unset"
	}
	return strconv.FormatInt(*toleration.TolerationSeconds, 10)
}
