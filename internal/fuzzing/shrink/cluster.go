package shrink

import (
	"slices"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// This file makes workloads, nodes and their health plainer.

// plainerWorkloads returns a workload as a bare pod, and as a Deployment of one.
func plainerWorkloads(action scenario.Action) []scenario.Action {
	workload := workloadOf(action)
	if workload == nil {
		return nil
	}
	return []scenario.Action{
		scenario.CreatePod{Name: workload.Name, Node: workload.Workload.Nodes[0], Tolerations: workload.Tolerations},
		scenario.CreateDeployment{Name: workload.Name, Replicas: 1, Nodes: workload.Workload.Nodes, Tolerations: workload.Tolerations},
	}
}

// workloadOf returns the workload that an action creates, or nil.
func workloadOf(action scenario.Action) *scenario.PodState {
	if step := (scenario.Step{Action: action}); scenario.CreatesWorkload(step) {
		return new(scenario.State).Apply(step).Pods[0]
	}
	return nil
}

// smallerClusters returns d without its settings, and without each node and the steps that are about it alone.
func (d draft) smallerClusters() (drafts []draft) {
	if len(d.settings) > 0 {
		drafts = append(drafts, draft{steps: d.steps, tail: d.tail})
	}
	nodes := scenario.Scenario{Steps: d.steps}.Nodes()
	for _, node := range nodes[:len(nodes)*count(len(nodes) > 1)] {
		rest := d.keep(func(i int) bool { return !slices.Equal(scenario.PartsOf(d.steps[i].Action).Nodes, []string{node}) })
		drafts = append(drafts, rest.editParts(func(p *scenario.Parts) { p.Nodes = edited(p.Nodes, func(name *string) bool { return *name != node }) }))
	}
	return drafts
}
