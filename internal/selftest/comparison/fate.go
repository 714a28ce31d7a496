package comparison

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/rule"
)

// Fate is what became of a pod under one subject.
type Fate struct {
	Pod     judge.Pod
	Evicted bool
	// Until is when it was evicted, or else for how long it was seen to stay.
	Until time.Duration
	// Wrong is the finding about that time, once the rule's choices are made as Kubernetes makes them.
	Wrong   *judge.Finding
	windows []judge.Interval
	history *judge.History
}

func (f Fate) String() string {
	story := fmt.Sprint("kept until ", f.Until)
	if f.Evicted {
		story = fmt.Sprint("evicted at ", f.Until)
	}
	if f.Wrong != nil {
		story += fmt.Sprintf(" %v %s", f.Wrong.Requirements, f.Wrong.Message)
	}
	return story
}

func fatesIn(played judge.History, slack time.Duration, waivers judge.Waivers) (fates []Fate) {
	h := pinned(played)
	h.Conditions.Slack = slack
	result := judge.Judge(h, waivers)
	for _, pod := range h.Pods {
		fate := Fate{Pod: pod, Until: h.End, Wrong: mistimed(result, pod), history: &h}
		if i := slices.IndexFunc(pod.Versions, func(v judge.PodVersion) bool { return v.Deleting || v.Gone }); i >= 0 {
			fate.Evicted, fate.Until = !pod.Versions[i].ByStep, pod.Versions[i].At.To
		}
		if i := slices.IndexFunc(result.Pods, func(o judge.Outcome) bool { return o.Pod == pod.Label }); i >= 0 {
			fate.windows = result.Pods[i].Windows
		}
		fates = append(fates, fate)
	}
	return fates
}

// mistimed returns the finding about the pod's time, or nil.
func mistimed(result judge.Result, pod judge.Pod) *judge.Finding {
	for i, f := range result.Findings {
		if (f.Kind == judge.Early || f.Kind == judge.Late) && slices.Contains(f.Pods(), pod.Label) {
			return &result.Findings[i]
		}
	}
	return nil
}

// dueBy reports whether the rule let the pod be evicted at some time up to then.
func (f Fate) dueBy(at time.Duration) bool { return len(f.windows) > 0 && f.windows[0].From <= at }

// sooner reports whether the pod was evicted while it was still seen to stay under the other subject.
func (f Fate) sooner(other Fate) bool { return f.Evicted && f.Until+sameTime < other.Until }

// running picks the pinned tolerations that have a limit for one of the taints.
func running(tolerations []corev1.Toleration, taints []judge.Taint) []corev1.Toleration {
	return slices.DeleteFunc(slices.Clone(tolerations), func(own corev1.Toleration) bool {
		return own.TolerationSeconds == nil ||
			!slices.ContainsFunc(taints, func(t judge.Taint) bool { return own.Key == t.Key && own.Value == t.Value && own.Effect == t.Effect })
	})
}

// limits is the set of the tolerations' seconds.
func limits(tolerations []corev1.Toleration) map[int64]bool {
	seconds := map[int64]bool{}
	for _, t := range tolerations {
		if t.TolerationSeconds != nil {
			seconds[*t.TolerationSeconds] = true
		}
	}
	return seconds
}

func (f Fate) countedFrom(start judge.Interval, tolerations []corev1.Toleration) bool {
	return f.Evicted && slices.ContainsFunc(tolerations, func(t corev1.Toleration) bool {
		seconds := t.TolerationSeconds
		return seconds != nil && *seconds <= rule.MostSeconds && within(f.Until-time.Duration(max(*seconds, 0))*time.Second, start.From, start.To+noSlack)
	})
}

func (f Fate) tolerationsAt(at time.Duration) (tolerations []corev1.Toleration) {
	for _, v := range f.Pod.Versions {
		if v.At.To <= at {
			tolerations = v.Tolerations
		}
	}
	return tolerations
}

func (f Fate) taintsAt(at time.Duration) (taints []judge.Taint) {
	for _, v := range f.host().Versions {
		if v.At.To <= at {
			taints = v.Taints
		}
	}
	return taints
}

// failures are the times at which the pod's node got a failure taint.
func (f Fate) failures(until time.Duration) (times []time.Duration) {
	failed := false
	for _, v := range f.host().Versions {
		was := failed
		if failed = slices.ContainsFunc(v.Taints, marksFailure); failed && !was && v.At.To <= until {
			times = append(times, v.At.To)
		}
	}
	return times
}

// host is the pod's node, or an empty one.
func (f Fate) host() judge.Node {
	name := f.Pod.Versions[len(f.Pod.Versions)-1].Node
	if i := slices.IndexFunc(f.history.Nodes, func(n judge.Node) bool { return n.Name == name }); i >= 0 {
		return f.history.Nodes[i]
	}
	return judge.Node{}
}
