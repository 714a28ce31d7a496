package scenario

import (
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// podState describes the latest holder of a pod's or workload's name.
type podState struct {
	uses             int
	workload         bool
	bound, finished  bool
	deletedBy        int
	created, current []corev1.Toleration
}

type nodeState struct{ deletedBy, shutDownBy int }

type nodeKey struct{ node, key string }

func (v *validator) action(action Action) {
	switch a := action.(type) {
	case CreatePod:
		v.createPod(a)
	case BindPod:
		v.bindPod(a)
	case DeletePod:
		if pod, ok := v.pod(a.Pod); ok {
			pod.deletedBy = v.step
			v.pods[a.Pod] = pod
		}
	case FinishPod:
		v.finishPod(a)
	case SetTolerations:
		v.setTolerations(a)
	case AddTaint:
		v.node("node", a.Node)
		v.taint(item{}, a.Taint)
		v.tainted[nodeKey{a.Node, a.Taint.Key}] = true
	case RemoveTaint:
		v.removeTaint(a)
	case SetTaints:
		v.node("node", a.Node)
		v.taints(a.Taints)
		for _, t := range a.Taints {
			v.tainted[nodeKey{a.Node, t.Key}] = true
		}
	case DeleteNode:
		v.node("node", a.Node)
		v.nodes[a.Node] = nodeState{deletedBy: v.step}
	case SetNodeReady:
		v.runningNode(a.Node)
		if a.Health != Ready && a.Health != NotReady && a.Health != Silent {
			v.fail("ready", "unknown health %s; use Ready, NotReady or Silent", quote(string(a.Health)))
		}
	case ShutdownNode:
		node := v.runningNode(a.Node)
		node.shutDownBy = v.step
		v.nodes[a.Node] = node
	case BootNode:
		node := v.node("node", a.Node)
		if node.shutDownBy == 0 && node.deletedBy == 0 {
			v.fail("node", "node %s is not shut down; bootNode must follow a shutdownNode", quote(a.Node))
		}
		node.shutDownBy = 0
		v.nodes[a.Node] = node
	case RestartController:
		v.span("down", a.Down, 0)
		v.outage("restart", a.Down, &v.restartEnd)
	case APIFault:
		v.span("refuseDeletes", a.RefuseDeletes, 1)
		v.outage("API fault", a.RefuseDeletes, &v.faultEnd)
	case CreateDeployment:
		v.createDeployment(a)
	case CreateDaemonSet:
		v.workload(a.Name, len(a.Nodes), a.Nodes, a.Tolerations)
	case nil:
		v.fail("", "the step does nothing; add one of %s", strings.Join(actionKinds, ", "))
	default:
		v.fail("", "a step holds its action by value, not as %T", a)
	}
}

func (v *validator) createPod(a CreatePod) {
	v.name("name", "pod", a.Name)
	if a.Node != "" {
		v.node("node", a.Node)
	}
	v.tolerations(a.Tolerations)
	v.countPods(1)
	previous := v.pods[a.Name]
	if previous.workload {
		v.fail("name", "%s is already the name of a workload; choose another", quote(a.Name))
	}
	v.pods[a.Name] = podState{uses: previous.uses + 1, bound: a.Node != "", created: a.Tolerations, current: a.Tolerations}
}

func (v *validator) bindPod(a BindPod) {
	v.node("node", a.Node)
	if pod, ok := v.pod(a.Pod); ok {
		if pod.bound {
			v.fail("pod", "pod %s is already bound; create it with \"unbound: true\" and bind it once", quote(a.Pod))
		}
		pod.bound = true
		v.pods[a.Pod] = pod
	}
}

func (v *validator) finishPod(a FinishPod) {
	if a.Phase != corev1.PodSucceeded && a.Phase != corev1.PodFailed {
		v.fail("phase", "a pod cannot finish in phase %s; %s", quote(string(a.Phase)),
			didYouMean(string(a.Phase), []string{"Succeeded", "Failed"}, "use Succeeded or Failed"))
	}
	if pod, ok := v.pod(a.Pod); ok {
		if !pod.bound {
			v.fail("pod", "pod %s is unbound, so it has not run; bind it first with bindPod", quote(a.Pod))
		} else if pod.finished {
			v.fail("pod", "pod %s has already finished", quote(a.Pod))
		}
		pod.finished = true
		v.pods[a.Pod] = pod
	}
}

func (v *validator) setTolerations(a SetTolerations) {
	valid := v.tolerations(a.Tolerations)
	pod, ok := v.pod(a.Pod)
	if !ok || !valid || len(pod.current) > maxListed {
		return
	}
	for _, old := range pod.current {
		// A toleration that is itself wrong has been reported, and may well be put right here.
		if !slices.ContainsFunc(a.Tolerations, func(t corev1.Toleration) bool { return t.MatchToleration(&old) }) &&
			!addedByAdmission(old, pod.created) && new(validator).tolerations([]corev1.Toleration{old}) {
			v.fail("tolerations", "the API lets a pod gain tolerations or change their tolerationSeconds, and nothing else; keep %s in the list", formatToleration(old))
			return
		}
	}
	pod.current = a.Tolerations
	v.pods[a.Pod] = pod
}

func (v *validator) removeTaint(a RemoveTaint) {
	v.node("node", a.Node)
	if a.Effect != "" {
		v.effect(item{}, a.Effect)
	}
	// Kubernetes adds its own taints, so those may be there without a step.
	if v.key(item{}, a.Key) && !v.tainted[nodeKey{a.Node, a.Key}] && !strings.HasPrefix(a.Key, "node.kubernetes.io/") {
		var keys []string
		for tainted := range v.tainted {
			if tainted.node == a.Node {
				keys = append(keys, tainted.key)
			}
		}
		slices.Sort(keys)
		v.fail("key", "no earlier step taints node %s with %s; %s", quote(a.Node), quote(a.Key), didYouMean(a.Key, keys, "check the key and the node"))
	}
}

func (v *validator) createDeployment(a CreateDeployment) {
	if a.Replicas < 1 {
		v.fail("replicas", "replicas is %d; it must be at least 1", a.Replicas)
	}
	if a.SetNodeName && len(a.Nodes) > 1 {
		v.fail("setNodeName", "setNodeName needs exactly one node, not %d", len(a.Nodes))
	}
	v.workload(a.Name, int(max(a.Replicas, 0)), a.Nodes, a.Tolerations)
}

func (v *validator) workload(name string, pods int, nodes []string, tolerations []corev1.Toleration) {
	v.name("name", "workload", name)
	if _, taken := v.pods[name]; taken {
		v.fail("name", "%s is already the name of a pod or workload; choose another", quote(name))
	}
	v.pods[name] = podState{uses: 1, workload: true}
	v.countPods(pods)
	v.tolerations(tolerations)
	if len(nodes) == 0 {
		v.fail("nodes", "a workload needs at least one node")
	}
	listed := make(map[string]bool, len(nodes))
	for i, node := range nodes {
		path := "nodes." + strconv.Itoa(i)
		if v.node(path, node); listed[node] {
			v.fail(path, "node %s is listed twice; remove one", quote(node))
		}
		listed[node] = true
	}
}

func (v *validator) countPods(more int) {
	if v.podCount <= maxPods && v.podCount+more > maxPods {
		v.fail("", "the scenario creates more pods than the limit of %d; split it", maxPods)
	}
	v.podCount += more
}

// pod returns the pod that a step acts on, or false if there is none.
func (v *validator) pod(name string) (podState, bool) {
	pod, known := v.pods[name]
	switch {
	case !known && strings.Contains(name, "#"):
		v.fail("pod", "unknown pod %s; a step acts on the latest pod of a name, so leave out the number", quote(name))
	case !known:
		v.fail("pod", "unknown pod %s; %s", quote(name), v.suggestPod(name))
	case pod.workload:
		v.fail("pod", "%s is a workload; steps act only on pods from createPod", quote(name))
	case pod.deletedBy > 0:
		v.fail("pod", "pod %s was deleted by step %d; create it again first", quote(name), pod.deletedBy)
	default:
		return pod, true
	}
	return pod, false
}

func (v *validator) node(path, name string) nodeState {
	node, known := v.nodes[name]
	if !known {
		v.name(path, "node", name)
		if v.nodes[name] = node; len(v.nodes) == maxNodes+1 {
			v.fail(path, "the scenario names more nodes than the limit of %d; split it", maxNodes)
		}
	}
	if node.deletedBy > 0 {
		v.fail(path, "node %s was deleted by step %d; use another node", quote(name), node.deletedBy)
	}
	return node
}

func (v *validator) runningNode(name string) nodeState {
	node := v.node("node", name)
	if node.shutDownBy > 0 {
		v.fail("node", "node %s has been shutting down since step %d; add a bootNode first", quote(name), node.shutDownBy)
	}
	return node
}

// outage checks that the last one of its kind is over, and moves end.
func (v *validator) outage(kind string, length time.Duration, end *time.Duration) {
	if v.at < *end {
		v.fail("at", "the previous %s lasts until %s; move this one after it", kind, formatDuration(*end))
	}
	*end = v.at + min(length, maxDuration)
}
