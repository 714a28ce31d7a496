package scenario

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// CreateNode makes a deleted node again, healthy and untainted. So does any other step that names it.
type CreateNode struct{ Node string }

func (CreateNode) Kind() string { return "createNode" }

func (a CreateNode) form(f *form) Action {
	f.node(&a.Node, true)
	return a
}

func (a CreateNode) apply(s *State) {
	if node := s.nodes[a.Node]; node == nil || !node.Deleted() {
		s.fail("node", "node %s has not been deleted; a node exists from the start, so createNode must follow a deleteNode", quote(a.Node))
	}
	s.liveNode("node", a.Node)
}

// DeleteNode deletes a Node object.
type DeleteNode struct{ Node string }

func (DeleteNode) Kind() string { return "deleteNode" }

func (a DeleteNode) form(f *form) Action {
	f.node(&a.Node, true)
	return a
}

func (a DeleteNode) apply(s *State) {
	if node := s.nodes[a.Node]; node != nil && node.Deleted() {
		s.fail("node", "node %s was deleted by step %d; make it again first with createNode", quote(a.Node), node.deletedBy)
	}
	s.writeNode(a.Node).deletedBy = s.step
}

// SetNode gives a node a shape, in place of any that an earlier step gave it.
type SetNode struct {
	Node string
	// Shape is "metadata", "spec" and "status" in a file.
	Shape *corev1.Node
}

func (SetNode) Kind() string { return "setNode" }

func (a SetNode) form(f *form) Action {
	f.node(&a.Node, a.Shape == nil)
	fragment(f, &a.Shape)
	return a
}

// No shape bears on the rule, so the state does not change.
func (a SetNode) apply(s *State) {
	s.liveNode("node", a.Node)
	s.nodeShape(a.Shape)
}

// Health is what a node's kubelet reports.
type Health string

// A silent node's kubelet sends nothing at all, so it turns unreachable.
const (
	Ready    Health = "ready"
	NotReady Health = "notReady"
	Silent   Health = "silent"
)

// TaintKey is the key that node lifecycle taints such a node with, or "".
func (h Health) TaintKey() string { return failureKeys[h] }

var failureKeys = map[Health]string{NotReady: corev1.TaintNodeNotReady, Silent: corev1.TaintNodeUnreachable}

// report makes the kubelet of a running node report its health.
func (s *State) report(name string, health Health) *NodeState {
	node := s.writeNode(name)
	if node.ShuttingDown() && health != Silent {
		s.fail("node", "node %s has been shutting down since step %d; it can only fall silent, or boot", quote(name), node.shutDownBy)
	}
	node.Health, s.change.Reported = health, true
	return node
}

// SetNodeReady changes what a node's kubelet reports ("ready: true", "false" or "silent" in a file).
type SetNodeReady struct {
	Node   string
	Health Health
}

func (SetNodeReady) Kind() string { return "setNodeReady" }

func (a SetNodeReady) form(f *form) Action {
	f.onNode(&a.Node)
	bind(f, &a.Health, func(o object) Health { return o.health(o.required("ready")) }, func() []field {
		if a.Health == Ready || a.Health == NotReady {
			return []field{{"ready", boolNode(a.Health == Ready)}}
		}
		return []field{{"ready", textNode(string(a.Health))}}
	})
	return a
}

func (a SetNodeReady) apply(s *State) {
	s.report(a.Node, a.Health)
	if a.Health != Ready && a.Health != NotReady && a.Health != Silent {
		s.fail("ready", "unknown health %s; use Ready, NotReady or Silent", quote(string(a.Health)))
	}
}

// ShutdownNode starts a graceful shutdown, which lasts until [BootNode].
type ShutdownNode struct{ Node string }

func (ShutdownNode) Kind() string { return "shutdownNode" }

func (a ShutdownNode) form(f *form) Action {
	f.node(&a.Node, true)
	return a
}

func (a ShutdownNode) apply(s *State) {
	s.report(a.Node, NotReady).shutDownBy = s.step
	for _, pod := range s.Pods {
		if pod.Node == a.Node && !pod.Deleted() && pod.Phase != corev1.PodFailed {
			pod.Phase, s.change.Pods = corev1.PodFailed, append(s.change.Pods, pod)
		}
	}
}

// BootNode ends a shutdown: the node boots again, or the shutdown is called off.
type BootNode struct {
	Node string
	// Cancelled means that the kubelet never stopped.
	Cancelled bool
}

func (BootNode) Kind() string { return "bootNode" }

func (a BootNode) form(f *form) Action {
	f.node(&a.Node, true)
	f.flag("cancelled", &a.Cancelled)
	return a
}

func (a BootNode) apply(s *State) {
	node := s.writeNode(a.Node)
	if !node.ShuttingDown() {
		s.fail("node", "node %s is not shut down; bootNode must follow a shutdownNode", quote(a.Node))
	} else if a.Cancelled && node.Health == Silent {
		s.fail("cancelled", "node %s has powered off, so its shutdown cannot be called off", quote(a.Node))
	}
	node.shutDownBy, node.Health, s.change.Reported = 0, Ready, true
}

// OnlyNodes makes Nodes all that the cluster has, so that every node can fail at once. It is a scenario's first step.
type OnlyNodes struct{ Nodes []string }

func (OnlyNodes) Kind() string { return "onlyNodes" }

func (a OnlyNodes) form(f *form) Action {
	f.nodes(&a.Nodes)
	return a
}

func (a OnlyNodes) apply(s *State) {
	if s.step > 1 {
		s.fail("", "onlyNodes must be the first step")
	} else if len(a.Nodes) == 0 {
		s.fail("nodes", "a cluster needs at least one node")
	}
	for i, node := range a.Nodes {
		s.liveNode("nodes."+strconv.Itoa(i), node)
	}
	s.OnlyNodes = a.Nodes
}

// SetZone puts nodes in a zone. No other scenario's nodes are in it.
type SetZone struct {
	Name  string
	Nodes []string
}

func (SetZone) Kind() string { return "setZone" }

func (a SetZone) form(f *form) Action {
	text(f, "name", &a.Name, object.requiredText)
	f.nodes(&a.Nodes)
	return a
}

func (a SetZone) apply(s *State) {
	if s.name("name", "zone", a.Name); len(a.Nodes) == 0 {
		s.fail("nodes", "a zone needs at least one node")
	}
	for i, name := range a.Nodes {
		path := "nodes." + strconv.Itoa(i)
		node := s.liveNode(path, name)
		if node.zone != "" {
			s.fail(path, "node %s is already in the zone %s; a node does not move", quote(name), quote(node.zone))
		}
		node.zone = a.Name
	}
}

// CountsNodes reports whether the scenario says how many nodes its cluster or its zones have.
// Any other is played as a small part of a healthy cluster.
func (s Scenario) CountsNodes() bool {
	return slices.ContainsFunc(s.Steps, Is[OnlyNodes]) || slices.ContainsFunc(s.Steps, Is[SetZone])
}

// FailsNodes reports whether a step sets a node's health or shuts it down.
func (s Scenario) FailsNodes() bool {
	return slices.ContainsFunc(s.Steps, Is[SetNodeReady]) || s.ShutsDown()
}

// ShutsDown reports whether a step shuts a node down.
func (s Scenario) ShutsDown() bool { return slices.ContainsFunc(s.Steps, Is[ShutdownNode]) }

// Blackout reports whether every node of the cluster has failed. Node lifecycle then suspects itself, and lifts its NoExecute taints.
func (s *State) Blackout() bool {
	return s.OnlyNodes != nil && !slices.ContainsFunc(s.OnlyNodes, func(name string) bool {
		return s.Node(name).Health.TaintKey() == "" && !s.Node(name).Deleted()
	})
}
