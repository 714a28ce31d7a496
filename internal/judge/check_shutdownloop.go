package judge

import (
	"fmt"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// shutdown-loop: a node that is shutting down is not fed replacement pods, and the workload comes back.
// The waiver allows the feeding, and a workload that stays down for as long as that lasts.
var shutdownLoop = check{
	requirement: oracle.ShutdownLoop,
	examines: func(j *judgement) (findings []Finding, tested bool) {
		h, waived := j.history, j.inForce.has(setOf(oracle.ShutdownLoop))
		for _, workload := range h.Workloads {
			if !h.facesFailure(workload) || h.madeNoPod(workload) {
				continue
			}
			flag := func(kind Kind, fault string, waived bool) bool {
				if fault != "" {
					f := finding(oracle.ShutdownLoop, workload.Name, fault)
					f.Kind, f.Waived = kind, waived
					findings = append(findings, f)
				}
				return fault != ""
			}
			fed := flag(Fed, feedingFault(workload, h, j.timing), waived)
			if tested = true; !flag(StayedDown, j.stayedDown(workload, comeback{patient: true}), false) {
				// Only the loop explains why a workload stays down while another node fits.
				flag(StayedDown, j.stayedDown(workload, comeback{}), waived && fed)
			}
		}
		return findings, tested
	},
	unproven: func(j *judgement) string {
		for _, workload := range j.history.Workloads {
			if j.history.facesFailure(workload) && j.stayedDown(workload, comeback{patient: true, proven: true}) != "" {
				return "a kubelet never started the pod with which " + workload.Name + " was to come back"
			}
		}
		return ""
	},
	foreseen: func(j *judgement) bool { return slices.ContainsFunc(j.history.Workloads, j.history.facesFailure) },
}

// facesFailure reports whether the scheduler has to place a workload around a node that is not Ready.
func (h History) facesFailure(workload Workload) bool {
	if workload.Job { // Nothing is asked of its coming back, so only a shutdown tests it.
		return slices.ContainsFunc(h.nodesOf(workload), func(n Node) bool { return len(n.shutdowns()) > 0 })
	}
	return !workload.SetNodeName && h.meets(workload, scenario.NotReady)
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
