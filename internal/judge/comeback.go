package judge

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// comebackAllowance is how long a workload may lack a pod while a node fits it.
// Its controller and the scheduler are rate limited, so each further replica adds a little.
func (w Workload) comebackAllowance() time.Duration {
	return 5*time.Second + time.Duration(max(w.Replicas-1, 0))*250*time.Millisecond
}

// comeback is what is asked of a workload.
type comeback struct {
	// patient, as the waiver is, asks nothing while any of its nodes is shutting down.
	patient bool
	// proven counts only the pods that came to run. Otherwise a kubelet may still owe one its start.
	proven bool
}

// fault is the liveness half of shutdown-loop. It does not count how long a kubelet takes
// to start a pod: after a boot, a real one first reports anew on every pod that was burned.
func (c comeback) fault(workload Workload, h History, t timing) string {
	if workload.Job {
		return "" // It backs off for minutes after pods fail, and ends for good if one succeeds.
	}
	nodes := h.nodesOf(workload)
	groups, wanted := [][]Node{nodes}, workload.Replicas
	if workload.DaemonSet {
		groups, wanted = slices.Collect(slices.Chunk(nodes, 1)), 1
	}
	tolerations := admitted(workload.Tolerations, workload.DaemonSet, scenario.Stock())
	for _, group := range groups {
		allowance := t.stretch.of(workload.comebackAllowance()) + t.slack
		excuses := spans{{longAgo, workload.Created.To}}
		var fitting spans
		var burning time.Duration
		for _, node := range group {
			fitting = append(fitting, node.unfit(tolerations).gaps(Interval{0, h.End})...)
			for _, shutdown := range node.shutdowns().within(Interval{0, h.End}) {
				if c.patient {
					excuses = append(excuses, shutdown)
				}
				if workload.DaemonSet {
					// A DaemonSet doubles its wait after each Failed pod.
					burning += shutdown.To - shutdown.From
					excuses = append(excuses, Interval{shutdown.To, shutdown.To + burning})
				}
			}
		}
		excuses = slices.Concat(excuses, merged(fitting).gaps(Interval{0, h.End}), t.downtime(0), h.namesTaken(workload),
			atLeast(wanted, c.servingSpans(h.podsOf(workload), group)))
		for i := range excuses {
			excuses[i].To = after(excuses[i].To, allowance)
		}
		if overdue := merged(excuses).endFrom(longAgo); overdue < h.End {
			return fmt.Sprintf("still lacked a pod that could run at %s, though a node had fitted it since %s", clock(overdue), clock(overdue-allowance))
		}
	}
	return ""
}

// unfit is when the scheduler need not bind a pod with those tolerations to the node.
func (n Node) unfit(tolerations []corev1.Toleration) spans {
	unfit := n.when(func(v NodeVersion) bool { return v.Deleted || v.ShuttingDown || !schedulable(v.Taints, tolerations) })
	return merged(append(unfit, n.while(func(c HealthChange) bool { return c.Health == scenario.Silent })...))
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

func schedulable(taints []Taint, tolerations []corev1.Toleration) bool {
	return !slices.ContainsFunc(taints, func(taint Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && !graceFor(taint, tolerations).matched
	})
}

// servingSpans lists, pod by pod, when each may have counted on one of the nodes.
// On a node that has failed but is not shutting down, being bound is all that can be asked.
func (c comeback) servingSpans(pods []Pod, nodes []Node) []Interval {
	var all []Interval
	for _, node := range nodes {
		failed := node.while(func(c HealthChange) bool { return c.Health != scenario.Ready && !c.Shutdown })
		failedOrUp := merged(slices.Concat(failed, node.shutdowns().gaps(Interval{0, Never})))
		shutDown := node.while(func(c HealthChange) bool { return c.Shutdown })
		for _, pod := range pods {
			ran := slices.ContainsFunc(pod.Versions, func(v PodVersion) bool { return v.Phase == corev1.PodRunning })
			end := slices.IndexFunc(pod.Versions, func(v PodVersion) bool { return finished(v.Phase) })
			rejected := end >= 0 && !shutDown.overlaps(pod.Versions[end].At)
			bindingSuffices := failed
			if ran || !c.proven && !rejected {
				bindingSuffices = failedOrUp
			}
			var serving spans
			for i, version := range pod.Versions {
				held := Interval{version.At.From, Never}
				if i+1 < len(pod.Versions) {
					held.To = pod.Versions[i+1].At.To
				}
				switch {
				case version.Node != node.Name || version.leaving() || finished(version.Phase):
				case version.Phase == corev1.PodRunning:
					serving = append(serving, held)
				default:
					serving = append(serving, bindingSuffices.within(held)...)
				}
			}
			all = append(all, merged(serving)...)
		}
	}
	return all
}

// atLeast returns the instants that n or more of the intervals hold.
func atLeast(n int, intervals []Interval) spans {
	if n <= 0 {
		return spans{anyTimeOrNever}
	}
	type edge struct {
		at    time.Duration
		delta int
	}
	var edges []edge
	for _, i := range intervals {
		edges = append(edges, edge{i.From, 1}, edge{i.To, -1})
	}
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Or(cmp.Compare(a.at, b.at), b.delta-a.delta) })
	var enough spans
	count := 0
	for i, e := range edges {
		if count += e.delta; count >= n && i+1 < len(edges) {
			enough = append(enough, Interval{e.at, edges[i+1].at})
		}
	}
	return merged(enough)
}
