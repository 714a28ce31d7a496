package judge

import (
	"fmt"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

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

// facesFailure reports whether the scheduler has to place a workload around a node that is not Ready.
func (h History) facesFailure(workload Workload) bool {
	return !workload.SetNodeName && slices.ContainsFunc(h.nodesOf(workload), func(n Node) bool {
		return slices.ContainsFunc(n.Health, func(c HealthChange) bool { return c.Health == scenario.NotReady })
	})
}

// reportedShutdowns is when the node had surely said that it was shutting down, and had not been booted.
func (n Node) reportedShutdowns(end time.Duration) spans {
	var reported spans
	for _, span := range n.when(func(v NodeVersion) bool { return !v.ShuttingDown }).gaps(Interval{0, end}) {
		for _, change := range n.Health {
			if change.Health == scenario.Ready && change.At.To > span.From {
				span.To = min(span.To, change.At.From)
			}
		}
		reported = append(reported, span)
	}
	return merged(reported)
}

// feedingFault is the safety half of shutdown-loop: once a node has reported
// its shutdown, and after the slack, the scheduler binds no more pods to it.
func feedingFault(workload Workload, h History, t timing) string {
	pods := h.podsOf(workload)
	for _, node := range h.nodesOf(workload) {
		for _, shutdown := range node.reportedShutdowns(h.End) {
			burned, late := 0, 0
			for _, pod := range pods {
				i := slices.IndexFunc(pod.Versions, func(v PodVersion) bool { return v.Node == node.Name })
				// In virtual time, the boot and the binding that answers it come at one instant.
				if i < 0 || !shutdown.contains(pod.Versions[i].At.To) || pod.Versions[i].At.To == shutdown.To {
					continue
				}
				burned++
				if pod.Versions[i].At.From > shutdown.From+t.slack {
					late++
				}
			}
			if late > 0 {
				length := shutdown.To - shutdown.From
				return fmt.Sprintf("burned %d pods in %s (%.1f a second): they were bound to %s after it reported its shutdown at %s",
					burned, clock(length), float64(burned)/length.Seconds(), node.Name, clock(shutdown.From))
			}
		}
	}
	return ""
}

// loopOf measures a workload whose pods were replaced more than twice over.
func loopOf(workload Workload, h History) (Loop, bool) {
	var lost []time.Duration
	for _, pod := range h.podsOf(workload) {
		if i := slices.IndexFunc(pod.Versions, func(v PodVersion) bool { return v.leaving() || finished(v.Phase) }); i >= 0 {
			lost = append(lost, pod.Versions[i].At.To)
		}
	}
	wanted := workload.Replicas
	if workload.DaemonSet {
		wanted = len(workload.Nodes)
	}
	if len(lost) <= 2*max(wanted, 1) || slices.Max(lost) == slices.Min(lost) {
		return Loop{}, false
	}
	length := slices.Max(lost) - slices.Min(lost)
	return Loop{Workload: workload.Name, Pods: len(lost), PerSecond: float64(len(lost)-1) / length.Seconds()}, true
}
