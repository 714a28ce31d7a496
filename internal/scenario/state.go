package scenario

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// State is what a scenario's steps have made so far, on a cluster that does
// nothing by itself. It is the one model of what steps mean: validation, the
// oracle's run on paper and the generator each follow it. The zero value is the start.
type State struct {
	Now time.Duration
	// Pods are all that were created, in order.
	Pods []*PodState
	// Outages are the subject's restarts, and Refusals the spans in which deletes are refused.
	Outages, Refusals []Span
	LinkFaults        []LinkFault
	// OnlyNodes, if set, are all the nodes of the cluster.
	OnlyNodes []string
	// Devices have the taints that the slice gives them. Claims are all allocations, in order, and Rules those that exist.
	Devices   []*NodeState
	Claims    []*ClaimState
	Rules     []SetTaintRule
	published bool

	// named has the latest holder of each pod's or workload's name.
	named    map[string]*PodState
	nodes    map[string]*NodeState
	podCount int
	change   Change

	// checking is set by Validate. Without it no problem is kept, and the costly checks are spared.
	checking bool
	problems problems
	// step, from 1, and position say what is being applied or checked.
	step     int
	position Position
}

// Span is a stretch of a scenario's time.
type Span struct{ From, To time.Duration }

// PodState is a pod, or the first pod of a workload, which no step binds.
type PodState struct {
	Name string
	// Generation counts the pods that have had the name, from 1.
	Generation  int
	Workload    *Workload
	Node        string
	Bound       time.Duration
	Tolerations []corev1.Toleration
	Phase       corev1.PodPhase
	// Finished means that a step ended its containers.
	Finished bool
	// Budget means that it has a PodDisruptionBudget.
	Budget bool
	Claims []*ClaimState

	// outside means that it is not in the scenario's namespace.
	outside   bool
	deletedBy int
	created   []corev1.Toleration
}

// Deleted reports whether a step has deleted the pod, or taken its name.
func (p *PodState) Deleted() bool { return p.deletedBy > 0 }

// NodeState is a node, or a device. Its Taints are edited in place.
type NodeState struct {
	Name   string
	Taints []Taint
	// Health is empty until a step sets it.
	Health Health

	deletedBy, shutDownBy int
	zone                  string
	// keys has every key that it has been tainted with.
	keys map[string]bool
}

// Deleted reports whether a step has deleted the node.
func (n *NodeState) Deleted() bool { return n.deletedBy > 0 }

// ShuttingDown reports whether the node has been shut down and has not booted since.
func (n *NodeState) ShuttingDown() bool { return n.shutDownBy > 0 }

// Change is what one step wrote.
type Change struct {
	Pods []*PodState
	Node *NodeState
	// Remade are the deleted nodes that it made again, before anything else.
	Remade []*NodeState
	// Devices are those that it changed in the slice, and Rule names the rule that it set or deleted.
	Devices []*NodeState
	Rule    string
	Claim   *ClaimState
	// Reported means that the node's kubelet reported its health.
	Reported bool
	// Moot means that the step found no pod or taint to act on.
	Moot bool
}

// Apply takes the next step.
func (s *State) Apply(step Step) Change {
	s.step, s.Now, s.change = s.step+1, step.At, Change{}
	step.Action.apply(s)
	return s.change
}

// Node returns a node. It is healthy and untainted until a step says otherwise.
func (s *State) Node(name string) *NodeState {
	if s.nodes == nil {
		s.nodes = map[string]*NodeState{}
	}
	if s.nodes[name] == nil {
		s.nodes[name] = &NodeState{Name: name}
	}
	return s.nodes[name]
}

// liveNode returns a node that the step names at path. One that was deleted is made again.
func (s *State) liveNode(path, name string) *NodeState {
	if s.nodes[name] == nil {
		if s.OnlyNodes != nil {
			s.fail(path, "node %s is not among the onlyNodes; add it there", quote(name))
		}
		if s.name(path, "node", name); len(s.nodes) == maxNodes {
			s.fail(path, "the scenario names more nodes than the limit of %d; split it", maxNodes)
		}
	}
	node := s.Node(name)
	if node.Deleted() {
		*node = NodeState{Name: name, zone: node.zone}
		s.change.Remade = append(s.change.Remade, node)
	}
	return node
}

// writeNode returns the node that the step changes.
func (s *State) writeNode(name string) *NodeState {
	s.change.Node = s.liveNode("node", name)
	return s.change.Node
}

// addPod gives pod its name, and counts it as that many.
func (s *State) addPod(pod *PodState, count int) {
	if s.podCount <= maxPods && s.podCount+count > maxPods {
		s.fail("", "the scenario creates more pods than the limit of %d; split it", maxPods)
	}
	if s.named == nil {
		s.named = map[string]*PodState{}
	}
	pod.created = pod.Tolerations
	s.named[pod.Name], s.podCount = pod, s.podCount+count
	s.Pods, s.change.Pods = append(s.Pods, pod), append(s.change.Pods, pod)
}

// writePod returns the pod that the step changes, or nil if there is none.
func (s *State) writePod(name string) *PodState {
	switch pod := s.named[name]; {
	case pod != nil && pod.outside:
		s.fail("pod", "pod %s is in kube-system, where no step can act on it", quote(name))
	case pod != nil && pod.Workload == nil && !pod.Deleted():
		s.change.Pods = append(s.change.Pods, pod)
		return pod
	case !s.checking:
	case pod == nil && strings.Contains(name, "#"):
		s.fail("pod", "unknown pod %s; a step acts on the latest pod of a name, so leave out the number", quote(name))
	case pod == nil:
		s.fail("pod", "unknown pod %s; %s", quote(name), s.suggestPod(name))
	case pod.Workload != nil:
		s.fail("pod", "%s is a workload; steps act only on pods from createPod", quote(name))
	default:
		s.fail("pod", "pod %s was deleted by step %d; create it again first", quote(name), pod.deletedBy)
	}
	s.change.Moot = true
	return nil
}

// Bind puts a pod on a node. A kubelet that is shutting down turns it away.
func (s *State) Bind(pod *PodState, node *NodeState) {
	if pod.Node, pod.Bound = node.Name, s.Now; node.ShuttingDown() && node.Health != Silent {
		pod.Phase = corev1.PodFailed
	}
}
