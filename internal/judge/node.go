package judge

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// failureKeys are the keys of the taints that a failed node gets.
var failureKeys = [...]string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable}

func failureTaints(taints []Taint) []Taint {
	return slices.DeleteFunc(slices.Clone(taints), func(t Taint) bool {
		return t.Effect != corev1.TaintEffectNoExecute || !slices.Contains(failureKeys[:], t.Key)
	})
}

// when returns the instants at which the node may have been in a version that passes the test.
func (n Node) when(test func(NodeVersion) bool) spans {
	var matching spans
	since, passes := longAgo, test(NodeVersion{})
	for _, version := range n.Versions {
		if passes {
			matching = append(matching, Interval{since, version.At.To})
		}
		since, passes = version.At.From, test(version)
	}
	if passes {
		matching = append(matching, Interval{since, Never})
	}
	return merged(matching)
}

// while returns the instants at which the last health change may have been one that passes the test.
func (n Node) while(test func(HealthChange) bool) spans {
	var matching spans
	for i, change := range n.Health {
		if test(change) {
			matching = append(matching, Interval{change.At.From, n.healthEnds(i).To})
		}
	}
	return merged(matching)
}

func (n Node) shutdowns() spans { return n.when(func(v NodeVersion) bool { return v.ShuttingDown }) }

// healthEnds is when the ith health change gave way to the next.
func (n Node) healthEnds(i int) Interval {
	if i+1 < len(n.Health) {
		return n.Health[i+1].At
	}
	return instant(Never)
}

func (n Node) withoutFailureTaint() spans {
	return n.when(func(v NodeVersion) bool { return v.Deleted || len(failureTaints(v.Taints)) == 0 })
}

// outOfService is when the node may have been both down and declared so.
func (n Node) outOfService() (both spans) {
	declared := n.when(NodeVersion.declaredOutOfService)
	for _, down := range n.while(func(c HealthChange) bool { return c.Health != scenario.Ready }) {
		both = append(both, declared.within(down)...)
	}
	return both
}

func (v NodeVersion) declaredOutOfService() bool {
	return slices.ContainsFunc(v.Taints, func(t Taint) bool { return t.Key == corev1.TaintNodeOutOfService })
}

func (c Conditions) allowanceFor(health scenario.Health) time.Duration {
	if health == scenario.Silent {
		return c.SilentAllowance
	}
	return c.NotReadyAllowance
}

// slot is what a node can hold only one taint of.
type slot struct {
	key    string
	effect corev1.TaintEffect
}

func (t Taint) slot() slot { return slot{t.Key, t.Effect} }

// taintSet finds taints by their slots. Only a long list is worth an index.
type taintSet struct {
	taints []Taint
	index  map[slot]int
}

func taintSetOf(taints []Taint) taintSet {
	if len(taints) <= few {
		return taintSet{taints, nil}
	}
	index := make(map[slot]int, len(taints))
	for i, taint := range taints {
		index[taint.slot()] = i
	}
	return taintSet{taints, index}
}

// find returns the last taint in the same slot.
func (s taintSet) find(like Taint) (Taint, bool) {
	if s.index == nil {
		for _, taint := range slices.Backward(s.taints) {
			if taint.slot() == like.slot() {
				return taint, true
			}
		}
	} else if i, found := s.index[like.slot()]; found {
		return s.taints[i], true
	}
	return Taint{}, false
}

func (s taintSet) has(like Taint) bool {
	_, found := s.find(like)
	return found
}

func sameTime(a, b *time.Duration) bool {
	return a == b || (a != nil && b != nil && *a == *b)
}

// managedByKubernetes reports whether the control plane adds and removes such a taint by itself.
func (t timing) managedByKubernetes(taint Taint) bool {
	if !t.lifecycle {
		return false
	}
	switch taint.Key {
	case corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable:
		return true
	case corev1.TaintNodeUnschedulable, corev1.TaintNodeMemoryPressure, corev1.TaintNodeDiskPressure,
		corev1.TaintNodePIDPressure, corev1.TaintNodeNetworkUnavailable:
		return taint.Effect == corev1.TaintEffectNoSchedule
	}
	return false
}
