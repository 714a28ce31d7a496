package oracle

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/pkg/scenario"
)

// rehearsal plays a scenario on paper, on a cluster that is instant and evicts nothing.
type rehearsal struct {
	History
	now Interval
	// nodes and pods index Nodes and Pods by name; generations counts the pods that had each name.
	nodes, pods, generations map[string]int
}

func idealHistory(s scenario.Scenario) History {
	r := rehearsal{nodes: map[string]int{}, pods: map[string]int{}, generations: map[string]int{}}
	r.Until, r.End = s.Until, s.Until
	for i, name := range s.Nodes() {
		r.Nodes, r.nodes[name] = append(r.Nodes, Node{Name: name}), i
	}
	for _, step := range s.Steps {
		r.now = instant(step.At)
		r.perform(step.Action)
	}
	return r.History
}

func (r *rehearsal) perform(action scenario.Action) {
	switch a := action.(type) {
	case scenario.CreatePod:
		r.writePod(a.Name, func(v *PodVersion) { v.Gone = true })
		r.createPod(Pod{Name: a.Name}, a.Node, admitted(a.Tolerations, false))
	case scenario.BindPod:
		r.writePod(a.Pod, func(v *PodVersion) { v.Node, v.Phase = a.Node, r.arrivalPhase(a.Node) })
	case scenario.DeletePod:
		r.writePod(a.Pod, func(v *PodVersion) { v.Gone = true })
	case scenario.FinishPod:
		r.writePod(a.Pod, func(v *PodVersion) { v.Phase = a.Phase })
	case scenario.SetTolerations:
		r.writePod(a.Pod, func(v *PodVersion) { v.Tolerations = a.Apply(v.Tolerations) })
	case scenario.AddTaint:
		r.writeNode(a.Node, func(v *NodeVersion) { v.Taints = withTaint(v.Taints, Taint(a.Taint)) })
	case scenario.RemoveTaint:
		r.writeNode(a.Node, func(v *NodeVersion) {
			v.Taints = slices.DeleteFunc(v.Taints, func(t Taint) bool { return t.Key == a.Key && (a.Effect == "" || t.Effect == a.Effect) })
		})
	case scenario.SetTaints:
		r.writeNode(a.Node, func(v *NodeVersion) {
			v.Taints = slices.DeleteFunc(v.Taints, func(t Taint) bool { return !r.failedWith(a.Node, t.Key) })
			for _, taint := range a.Taints {
				v.Taints = withTaint(v.Taints, Taint(taint))
			}
		})
	case scenario.DeleteNode:
		r.writeNode(a.Node, func(v *NodeVersion) { v.Deleted = true })
	case scenario.SetNodeReady:
		r.setHealth(a.Node, a.Health, false)
	case scenario.ShutdownNode:
		r.setHealth(a.Node, scenario.NotReady, true)
		for name, i := range r.pods {
			if last := r.Pods[i].Versions[len(r.Pods[i].Versions)-1]; last.Node == a.Node {
				r.writePod(name, func(v *PodVersion) { v.Phase = corev1.PodFailed })
			}
		}
	case scenario.BootNode:
		r.setHealth(a.Node, scenario.Ready, false)
	case scenario.RestartController:
		r.Outages = append(r.Outages, Outage{Killed: r.now.From, Started: r.lasting(a.Down).To, Ready: r.lasting(a.Down).To})
	case scenario.APIFault:
		r.Refusals = append(r.Refusals, r.lasting(a.RefuseDeletes))
	case scenario.CreateDeployment:
		r.createWorkload(Workload{Name: a.Name, Replicas: int(a.Replicas), Nodes: a.Nodes, SetNodeName: a.SetNodeName, Tolerations: a.Tolerations})
	case scenario.CreateDaemonSet:
		r.createWorkload(Workload{Name: a.Name, DaemonSet: true, Nodes: a.Nodes, Tolerations: a.Tolerations})
	}
}

// lasting is a span from now. Nothing outlasts the scenario.
func (r *rehearsal) lasting(d time.Duration) Interval {
	return Interval{r.now.From, min(after(r.now.From, d), r.Until)}
}

func (r *rehearsal) createPod(pod Pod, node string, tolerations []corev1.Toleration) {
	r.generations[pod.Name]++
	pod.Label = scenario.PodLabel(pod.Name, r.generations[pod.Name])
	pod.Versions = []PodVersion{{At: r.now, Actor: Actor{ByStep: true}, Node: node, Tolerations: tolerations, Phase: r.arrivalPhase(node)}}
	r.pods[pod.Name] = len(r.Pods)
	r.Pods = append(r.Pods, pod)
}

func (r *rehearsal) arrivalPhase(node string) corev1.PodPhase {
	if node != "" && r.latestOf(node).ShuttingDown {
		return corev1.PodFailed
	}
	return corev1.PodPending
}

func (r *rehearsal) createWorkload(workload Workload) {
	workload.Created = r.now
	r.Workloads = append(r.Workloads, workload)
	tolerations := admitted(workload.Tolerations, workload.DaemonSet)
	node := ""
	for _, candidate := range workload.Nodes {
		if workload.SetNodeName || schedulable(r.latestOf(candidate).Taints, tolerations) {
			node = candidate
			break
		}
	}
	if node != "" || !workload.DaemonSet {
		r.createPod(Pod{Name: workload.Name, Workload: workload.Name}, node, tolerations)
	}
}

func (r *rehearsal) writePod(name string, change func(*PodVersion)) {
	i, exists := r.pods[name]
	if !exists {
		return
	}
	pod := &r.Pods[i]
	if version := pod.Versions[len(pod.Versions)-1]; !version.Gone {
		version.At = r.now
		change(&version)
		pod.Versions = append(pod.Versions, version)
	}
}

func (r *rehearsal) latestOf(node string) NodeVersion {
	if versions := r.Nodes[r.nodes[node]].Versions; len(versions) > 0 {
		return versions[len(versions)-1]
	}
	return NodeVersion{}
}

// writeNode makes a change, and then restores the failure taints as node lifecycle would.
func (r *rehearsal) writeNode(name string, change func(*NodeVersion)) {
	node, version := &r.Nodes[r.nodes[name]], r.latestOf(name)
	version.At, version.ByStep, version.Taints = r.now, true, slices.Clone(version.Taints)
	change(&version)
	node.Versions = append(node.Versions, version)
	if len(node.Health) == 0 {
		return
	}
	version.Taints = slices.DeleteFunc(slices.Clone(version.Taints), func(t Taint) bool {
		return slices.Contains(failureKeys[:], t.Key) && !r.failedWith(name, t.Key)
	})
	if key := failureKey(node.Health[len(node.Health)-1].Health); key != "" {
		for _, effect := range []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute} {
			taint := Taint{Key: key, Effect: effect, TimeAdded: new(r.now.From)}
			if _, present := findTaint(version.Taints, taint); !present {
				version.Taints = append(version.Taints, taint)
			}
		}
	}
	node.Versions = append(node.Versions, version)
}

func (r *rehearsal) failedWith(node, key string) bool {
	health := r.Nodes[r.nodes[node]].Health
	return len(health) > 0 && failureKey(health[len(health)-1].Health) == key
}

func (r *rehearsal) setHealth(name string, health scenario.Health, shuttingDown bool) {
	node := &r.Nodes[r.nodes[name]]
	node.Health = append(node.Health, HealthChange{At: r.now, Health: health, Shutdown: shuttingDown})
	r.writeNode(name, func(v *NodeVersion) { v.ShuttingDown = shuttingDown })
}

func withTaint(taints []Taint, taint Taint) []Taint {
	if i := slices.IndexFunc(taints, func(t Taint) bool { return t.Key == taint.Key && t.Effect == taint.Effect }); i >= 0 {
		taints[i] = taint
		return taints
	}
	return append(taints, taint)
}
