package generate

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// workloadNames are apart from [PodNames], since a pod cannot take a workload's name.
var workloadNames = []string{"shop", "agent"}

// createWorkload makes one whose pods cannot be replaced at full speed without end:
// they tolerate no node that is shutting down, and no taint for less than a unit.
func (a *author) createWorkload() scenario.Action {
	if len(a.world.workloads) == len(workloadNames) {
		return nil
	}
	tolerations := slices.DeleteFunc(a.withFailureTolerations(a.tolerations()), func(t corev1.Toleration) bool {
		return t.Effect != corev1.TaintEffectNoExecute || stayOf(t) < a.style.unit || stayOf(t) > day && t.TolerationSeconds != nil
	})
	nodes := a.liveNodes()
	return a.workloadOn(nodes[:a.between(1, min(len(nodes), 3))], tolerations)
}

func (a *author) workloadOn(nodes []string, tolerations []corev1.Toleration) scenario.Action {
	name, count := workloadNames[len(a.world.workloads)], oneOf[int32](a.dice, 1, 1, 2)
	if len(tolerations) == 0 {
		tolerations = nil
	}
	return oneOf[scenario.Action](a.dice,
		scenario.CreateDeployment{Name: name, Replicas: count, Nodes: nodes, Tolerations: tolerations},
		scenario.CreateDeployment{Name: name, Replicas: 1, Nodes: nodes, Tolerations: tolerations},
		scenario.CreateDaemonSet{Name: name, Nodes: nodes, Tolerations: tolerations},
		scenario.CreateStatefulSet{Name: name, Replicas: count, Nodes: nodes, Tolerations: tolerations},
		scenario.CreateJob{Name: name, Parallelism: count, Nodes: nodes, Tolerations: tolerations, PodReplacementPolicy: oneOf(a.dice, "", batchv1.Failed)},
	)
}

// reckonWorkloads notes the deadlines of a first pod on each node that a workload may use.
func (w *world) reckonWorkloads() {
	for _, workload := range w.workloads {
		tolerations := judge.Admitted(workload.Tolerations, workload.Workload.DaemonSet, scenario.Stock())
		for _, node := range workload.Workload.Nodes {
			w.reckon(&pod{PodState: &scenario.PodState{Node: node, Bound: workload.since, Tolerations: tolerations}, due: never}, never)
		}
	}
}
