package judge

import (
	"fmt"
	"sort"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// MaxWork bounds the [Work] of one file. It takes a few seconds and a few hundred MiB.
const MaxWork = 250_000

const (
	// taintsAPair is how many taints cost as much as one more pair of states does.
	taintsAPair  = 16
	heaviestPair = 8
	// Each gap in a watch is held against every state; gapsAPair of those looks cost as much as a pair.
	gapsAPair = 256
)

// Work is about how many pairs of a pod's state and its node's a judgement has to weigh. It is quick to count.
func Work(h History) int {
	faults := len(h.Outages) + len(h.Refusals) + len(h.WatchFaults) + len(h.WriteFaults)
	reach := max(h.Conditions.Slack, h.Conditions.StretchedSlack)
	type host struct {
		Node
		taints int
	}
	hosts, sixteenths := make(map[string]host, len(h.Nodes)), 0
	for _, node := range h.Nodes {
		most := 0
		for _, version := range node.Versions {
			most, sixteenths = max(most, len(version.Taints)), sixteenths+2*len(version.Taints)
		}
		hosts[node.Name], sixteenths = host{node, most}, sixteenths+faults*(1+2*most)
	}
	for _, workload := range h.Workloads {
		for _, name := range workload.Nodes {
			sixteenths += (len(hosts[name].Versions) + len(h.Pods)) * (1 + len(hosts[name].Health)/taintsAPair)
		}
	}
	for _, pod := range h.Pods {
		weight := 1
		sixteenths += len(pod.Versions) * h.deviceWork(pod, faults)
		for i, version := range pod.Versions {
			if i > 0 && !sameTolerations(version.Tolerations, pod.Versions[i-1].Tolerations) {
				weight = min(weight+1, heaviestPair) // each edit leaves a deadline that a waiver carries along
			}
			node, ends := hosts[version.Node], Never
			if i+1 < len(pod.Versions) {
				ends = after(pod.Versions[i+1].At.To, reach)
			}
			first := sort.Search(len(node.Versions), func(n int) bool { return after(node.Versions[n].At.To, reach) >= version.At.From })
			last := sort.Search(len(node.Versions), func(n int) bool { return node.Versions[n].At.From > ends })
			pairs := 1 + weight*max(last-first, 0)
			if i == len(pod.Versions)-1 {
				pairs += faults + len(h.WatchFaults)*(len(h.WatchFaults)+last-first)/gapsAPair
			}
			sixteenths += pairs * (taintsAPair + node.taints*(1+len(version.Tolerations)/taintsAPair))
		}
	}
	return sixteenths / taintsAPair
}

// PlannedWork is the [Work] of a scenario on paper.
func PlannedWork(s scenario.Scenario) int {
	h := idealHistory(s)
	h.Conditions.Slack = MaxSlack
	return Work(h)
}

// TooMuchWork words the refusal of a file that is past a limit on [Work].
func TooMuchWork(work, limit int) error {
	return fmt.Errorf("pods times the changes that each meets (to its node, itself and the subject) come to %d by here, more than the limit of %d for one file; split it", work, limit)
}
