package judge

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// This file says when a workload must have its pods again, for the requirements that ask it to.

func (h History) workload(name string) (Workload, bool) {
	if i := slices.IndexFunc(h.Workloads, func(w Workload) bool { return w.Name == name }); i >= 0 {
		return h.Workloads[i], true
	}
	return Workload{}, false
}

func (h History) podsOf(workload Workload) []Pod {
	return slices.DeleteFunc(slices.Clone(h.Pods), func(p Pod) bool {
		return p.Workload != workload.Name || len(p.Versions) == 0
	})
}

func (h History) nodesOf(workload Workload) []Node {
	nodes := make([]Node, len(workload.Nodes))
	for i, name := range workload.Nodes {
		nodes[i].Name = name
		if j := slices.IndexFunc(h.Nodes, func(n Node) bool { return n.Name == name }); j >= 0 {
			nodes[i] = h.Nodes[j]
		}
	}
	return nodes
}

// meets reports whether one of a workload's nodes ever has that health.
func (h History) meets(workload Workload, health scenario.Health) bool {
	return slices.ContainsFunc(h.nodesOf(workload), func(n Node) bool {
		return slices.ContainsFunc(n.Health, func(c HealthChange) bool { return c.Health == health })
	})
}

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

// workloadDuty is a workload's pods on some of its nodes.
type workloadDuty struct {
	duty
	Workload
	comeback
	nodes []Node
	pods  []Pod
}

// stayedDown tells of a workload that lacked a pod for too long. It does not count how long a kubelet
// takes to start a pod: after a boot, a real one first reports anew on every pod that was burned.
func (j *judgement) stayedDown(workload Workload, asked comeback) string {
	if workload.Job {
		return "" // It backs off for minutes after pods fail, and ends for good if one succeeds.
	}
	t, nodes := &j.timing, j.history.nodesOf(workload)
	groups, wanted := [][]Node{nodes}, workload.Replicas
	if workload.DaemonSet {
		groups, wanted = slices.Collect(slices.Chunk(nodes, 1)), 1
	}
	leeway, pods := t.stretch.of(workload.comebackAllowance())+t.slack, j.history.podsOf(workload)
	for _, group := range groups {
		whole := atLeast(wanted, asked.servingSpans(pods, group))
		if late := overdue(workloadDuty{duty{t, leeway}, workload, asked, group, pods}, whole.lasting(leeway)); late < t.end {
			return fmt.Sprintf("still lacked a pod that could run at %s, though a node had fitted it since %s", clock(late), clock(late-leeway))
		}
	}
	return ""
}

func (w workloadDuty) whileNoNodeFits() spans {
	run, tolerations := Interval{0, w.timing.end}, Admitted(w.Tolerations, w.DaemonSet, scenario.Stock())
	var fitting spans
	for _, node := range w.nodes {
		fitting = append(fitting, node.unfit(tolerations).gaps(run)...)
	}
	return merged(fitting).gaps(run)
}

func (w workloadDuty) whileBurning() (burning spans) {
	var burned time.Duration
	for _, node := range w.nodes {
		for _, shutdown := range node.shutdowns().within(Interval{0, w.timing.end}) {
			if w.patient {
				burning = append(burning, shutdown)
			}
			// A DaemonSet doubles its wait after each Failed pod.
			if burned += shutdown.To - shutdown.From; w.DaemonSet {
				burning = append(burning, Interval{shutdown.To, shutdown.To + burned})
			}
		}
	}
	return burning
}

func (w workloadDuty) whileNameTaken() (taken spans) {
	for _, pod := range w.pods {
		removal, removed := pod.removal()
		if last := pod.Versions[len(pod.Versions)-1]; w.StatefulSet && last.Gone {
			taken = append(taken, Interval{removal.At.From, last.At.To})
		} else if w.StatefulSet && removed {
			taken = append(taken, Interval{removal.At.From, Never})
		}
	}
	return taken
}

// longestBackOff is the most that Kubernetes' work queues wait before another try.
const longestBackOff = 1000 * time.Second

// whileRefused lasts until such a pod goes, or the workload must have tried again. A DaemonSet does not, once the node has been deleted.
func (w workloadDuty) whileRefused() (kept spans) {
	for _, pod := range w.pods {
		end := slices.IndexFunc(pod.Versions, func(v PodVersion) bool { return finished(v.Phase) })
		if end < 0 || !w.DaemonSet && !w.StatefulSet {
			continue
		}
		stay := Interval{pod.Versions[end].At.From, Never}
		if removal, removed := pod.removal(); removed {
			stay.To = removal.At.To
		}
		refused := merged(w.timing.refusals).within(stay)
		if len(refused) == 0 {
			continue
		}
		if !w.DaemonSet || !slices.ContainsFunc(w.nodes, func(n Node) bool { return n.when(func(v NodeVersion) bool { return v.Deleted }).overlaps(stay) }) {
			stay.To = min(stay.To, after(refused[len(refused)-1].To, longestBackOff))
		}
		kept = append(kept, stay)
	}
	return kept
}

// unfit is when the scheduler need not bind a pod with those tolerations to the node.
func (n Node) unfit(tolerations []corev1.Toleration) spans {
	unfit := n.when(func(v NodeVersion) bool { return v.Deleted || v.ShuttingDown || !schedulable(v.Taints, tolerations) })
	return merged(append(unfit, n.while(func(c HealthChange) bool { return c.Health == scenario.Silent })...))
}

func schedulable(taints []Taint, tolerations []corev1.Toleration) bool {
	return !slices.ContainsFunc(taints, func(taint Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && !graceFor(taint, tolerations).Matched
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

// comebackDue is when a workload must be running again after the last change in its nodes' health.
func comebackDue(workload Workload, h History) time.Duration {
	due := workload.Created.To
	for _, node := range h.nodesOf(workload) {
		if len(node.Health) == 0 {
			continue
		}
		last := node.Health[len(node.Health)-1].At.To
		if workload.DaemonSet {
			for _, shutdown := range node.shutdowns().within(Interval{0, last}) {
				last += shutdown.To - shutdown.From
			}
		}
		due = max(due, last)
	}
	// The second is for the node's taints to follow its health.
	return due + h.stretch().of(time.Second+workload.comebackAllowance())
}
