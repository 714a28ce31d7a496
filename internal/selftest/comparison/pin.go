package comparison

import (
	"cmp"
	"reflect"
	"slices"
	"sort"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/rule"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// pinned rewrites a history so that the rule leaves no choice where Kubernetes makes one. The oracle
// then holds the subject to that choice, and finds Kubernetes out where it would have been right by chance.
func pinned(h judge.History) judge.History {
	h.About, h.Nodes, h.Pods = nil, slices.Clone(h.Nodes), slices.Clone(h.Pods)
	var taints []corev1.Taint
	for i := range h.Nodes {
		h.Nodes[i].Versions = datedAsSeen(h.Nodes[i].Versions, h)
		for _, version := range h.Nodes[i].Versions {
			for _, t := range version.Taints {
				if taint := (corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect}); t.Effect == corev1.TaintEffectNoExecute && !slices.Contains(taints, taint) {
					taints = append(taints, taint)
				}
			}
		}
	}
	for i := range h.Pods {
		h.Pods[i].Versions = slices.Clone(h.Pods[i].Versions)
		for j := range h.Pods[i].Versions {
			version := &h.Pods[i].Versions[j]
			// This matches nothing, and keeps an edit in sight that changed no first match.
			written := corev1.Toleration{Key: "written", Value: (&corev1.PodSpec{Tolerations: version.Tolerations}).String()}
			version.Phase = "" // Kubernetes evicts a pod that has finished as it does any other.
			version.Tolerations = append(firstMatches(version.Tolerations, taints), written)
		}
	}
	return h
}

// withNodesKept leaves out the end of a node, after which the rule allows anything. Kubernetes' timers run on.
func withNodesKept(h judge.History) judge.History {
	h.Nodes = slices.Clone(h.Nodes)
	for i, node := range h.Nodes {
		if last := len(node.Versions) - 1; last >= 0 && node.Versions[last].Deleted {
			h.Nodes[i].Versions = node.Versions[:last]
		}
	}
	return h
}

// withStampsGivenUp repeats a node at each outage that finds a taint on it unstamped, as if a step had
// stripped it then. The rule lets that countdown begin again at the restart, and Kubernetes does so too.
func withStampsGivenUp(h judge.History) judge.History {
	unstamped := func(t judge.Taint) bool { return t.Effect == corev1.TaintEffectNoExecute && t.TimeAdded == nil }
	h.Nodes = slices.Clone(h.Nodes)
	for i := range h.Nodes {
		node := &h.Nodes[i]
		for _, outage := range h.Outages {
			next := sort.Search(len(node.Versions), func(j int) bool { return node.Versions[j].At.To > outage.Killed })
			if next > 0 && !node.Versions[next-1].Deleted && slices.ContainsFunc(node.Versions[next-1].Taints, unstamped) {
				again := node.Versions[next-1]
				again.At, again.Actor = judge.Interval{From: outage.Killed, To: outage.Killed}, judge.Actor{ByStep: true}
				node.Versions = slices.Insert(slices.Clone(node.Versions), next, again)
			}
		}
	}
	return h
}

// datedAsSeen gives each taint, for as long as it stays, the time at which it came as its timeAdded.
// One that came while the subject was away keeps what it has, since nobody saw it come.
// One that lost its stamp behind a held watch is dated anew, since it looks like a new one.
func datedAsSeen(played []judge.NodeVersion, h judge.History) []judge.NodeVersion {
	versions := slices.Clone(played)
	var before []judge.Taint
	for i := range versions {
		v := &versions[i]
		v.Taints = slices.Clone(v.Taints)
		if !slices.ContainsFunc(v.Taints, marksFailure) {
			v.Taints = append(v.Taints, putBack(before, versions[i+1:], v.At)...)
		}
		outage, away := outageAt(h, v.At.To)
		for j := range v.Taints {
			t := &v.Taints[j]
			stayed := slices.IndexFunc(before, func(old judge.Taint) bool { return old.Key == t.Key && old.Effect == t.Effect })
			switch {
			case away && v.ByStep && t.TimeAdded == nil:
				t.TimeAdded = &outage.Ready
			case away && (stayed < 0 || v.ByStep && !leftAlone(played[i-1].Taints, *t)):
			case stayed >= 0 && (!v.ByStep || !unwatched(h, v.At.To) || !restamped(played[i-1].Taints, *t)):
				t.TimeAdded = before[stayed].TimeAdded
			default:
				t.TimeAdded = new(v.At.To)
			}
		}
		before = v.Taints
	}
	return versions
}

func marksFailure(t judge.Taint) bool {
	return t.Effect == corev1.TaintEffectNoExecute && (t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable)
}

// putBack returns the failure taint that a node lifecycle which has just started took off for a moment, if it did.
func putBack(before []judge.Taint, later []judge.NodeVersion, lifted judge.Interval) []judge.Taint {
	if i := slices.IndexFunc(before, marksFailure); i >= 0 {
		for _, v := range later {
			if v.At.To-lifted.From < time.Second && slices.ContainsFunc(v.Taints, marksFailure) {
				return before[i : i+1]
			}
		}
	}
	return nil
}

func unwatched(h judge.History, at time.Duration) bool {
	return slices.ContainsFunc(h.WatchFaults, func(f judge.WatchFault) bool {
		return f.Of == scenario.WatchedNodes && within(at, f.At.From, *cmp.Or(f.Resumed, &f.At.To))
	})
}

func leftAlone(before []judge.Taint, now judge.Taint) bool {
	return slices.ContainsFunc(before, func(old judge.Taint) bool { return reflect.DeepEqual(old, now) })
}

func restamped(before []judge.Taint, now judge.Taint) bool {
	return slices.ContainsFunc(before, func(old judge.Taint) bool {
		return old.Key == now.Key && old.Effect == now.Effect && old.TimeAdded != nil && (now.TimeAdded == nil || *now.TimeAdded != *old.TimeAdded)
	})
}

func outageAt(h judge.History, at time.Duration) (judge.Outage, bool) {
	for _, outage := range h.Outages {
		if outage.Killed <= at && at <= outage.Started {
			return outage, true
		}
	}
	return judge.Outage{}, false
}

// firstMatches has for each taint the first toleration that matches it, and then one without a limit if that must win.
func firstMatches(tolerations []corev1.Toleration, taints []corev1.Taint) (kept []corev1.Toleration) {
	for _, taint := range taints {
		grace := rule.GraceOf(taint, tolerations)
		exact := corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpEqual, Value: taint.Value, Effect: taint.Effect}
		if grace.Matched && grace.First.TolerationSeconds != nil {
			limited := exact
			limited.TolerationSeconds = grace.First.TolerationSeconds
			kept = append(kept, limited)
		}
		if grace.Forever && !grace.FailsOver {
			kept = append(kept, exact)
		}
	}
	return kept
}
