package scenario

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Action is what a step does. The types in this file are all there are; a
// [Step] holds them by value, with every default already filled in.
type Action interface {
	// Kind is the step's name in a file, such as "createPod".
	Kind() string
	nodes() []string
}

// Taint is a taint as a scenario writes it.
type Taint struct {
	Key    string
	Value  string
	Effect corev1.TaintEffect
	// TimeAdded is an offset from the scenario's start; nil leaves it unset.
	TimeAdded *time.Duration
}

// CreatePod creates a pod on a node. A pod that still holds the name is removed first.
type CreatePod struct {
	Name string
	// Node is empty for a pod that stays unbound ("unbound: true" in a file).
	Node        string
	Tolerations []corev1.Toleration
}

// BindPod binds an unbound pod to a node, as a scheduler would.
type BindPod struct{ Pod, Node string }

// DeletePod removes a pod at once, which frees its name.
type DeletePod struct{ Pod string }

// FinishPod ends a bound pod's containers, leaving it Succeeded or Failed.
type FinishPod struct {
	Pod   string
	Phase corev1.PodPhase
}

// SetTolerations edits a pod's tolerations. Those that admission added are kept unless named.
type SetTolerations struct {
	Pod         string
	Tolerations []corev1.Toleration
}

// AddTaint adds a taint, or rewrites the one that has the same key and effect.
type AddTaint struct {
	Node  string
	Taint Taint
}

// RemoveTaint removes the taints with a key: all of them, or the one with Effect.
type RemoveTaint struct {
	Node   string
	Key    string
	Effect corev1.TaintEffect
}

// SetTaints replaces all the taints that the scenario put on a node, in one write.
type SetTaints struct {
	Node   string
	Taints []Taint
}

// DeleteNode deletes a Node object. No later step may name that node.
type DeleteNode struct{ Node string }

// Health is what a node's kubelet reports.
type Health string

// A silent node's kubelet sends nothing at all, so it turns unreachable.
const (
	Ready    Health = "ready"
	NotReady Health = "notReady"
	Silent   Health = "silent"
)

// SetNodeReady changes what a node's kubelet reports ("ready: true", "false" or "silent" in a file).
type SetNodeReady struct {
	Node   string
	Health Health
}

// ShutdownNode starts a graceful shutdown, which lasts until [BootNode].
type ShutdownNode struct{ Node string }

// BootNode ends a shutdown: the node boots again, or the shutdown is called off.
type BootNode struct {
	Node string
	// Cancelled means that the kubelet never stopped.
	Cancelled bool
}

// RestartController kills the subject and starts it again after Down.
type RestartController struct{ Down time.Duration }

// APIFault makes the API server refuse to delete the scenario's pods for a
// while. The scenario's own steps are exempt.
type APIFault struct{ RefuseDeletes time.Duration }

// CreateDeployment creates a Deployment whose pods may run only on Nodes.
type CreateDeployment struct {
	Name     string
	Replicas int32
	Nodes    []string
	// SetNodeName puts the one node in the template's nodeName, which bypasses the scheduler.
	SetNodeName bool
	Tolerations []corev1.Toleration
}

// CreateDaemonSet creates a DaemonSet that selects Nodes.
type CreateDaemonSet struct {
	Name        string
	Nodes       []string
	Tolerations []corev1.Toleration
}

func (CreatePod) Kind() string         { return "createPod" }
func (BindPod) Kind() string           { return "bindPod" }
func (DeletePod) Kind() string         { return "deletePod" }
func (FinishPod) Kind() string         { return "finishPod" }
func (SetTolerations) Kind() string    { return "setTolerations" }
func (AddTaint) Kind() string          { return "taint" }
func (RemoveTaint) Kind() string       { return "untaint" }
func (SetTaints) Kind() string         { return "setTaints" }
func (DeleteNode) Kind() string        { return "deleteNode" }
func (SetNodeReady) Kind() string      { return "setNodeReady" }
func (ShutdownNode) Kind() string      { return "shutdownNode" }
func (BootNode) Kind() string          { return "bootNode" }
func (RestartController) Kind() string { return "restartController" }
func (APIFault) Kind() string          { return "apiFault" }
func (CreateDeployment) Kind() string  { return "createDeployment" }
func (CreateDaemonSet) Kind() string   { return "createDaemonSet" }

func (a CreatePod) nodes() []string        { return []string{a.Node} }
func (a BindPod) nodes() []string          { return []string{a.Node} }
func (DeletePod) nodes() []string          { return nil }
func (FinishPod) nodes() []string          { return nil }
func (SetTolerations) nodes() []string     { return nil }
func (a AddTaint) nodes() []string         { return []string{a.Node} }
func (a RemoveTaint) nodes() []string      { return []string{a.Node} }
func (a SetTaints) nodes() []string        { return []string{a.Node} }
func (a DeleteNode) nodes() []string       { return []string{a.Node} }
func (a SetNodeReady) nodes() []string     { return []string{a.Node} }
func (a ShutdownNode) nodes() []string     { return []string{a.Node} }
func (a BootNode) nodes() []string         { return []string{a.Node} }
func (RestartController) nodes() []string  { return nil }
func (APIFault) nodes() []string           { return nil }
func (a CreateDeployment) nodes() []string { return a.Nodes }
func (a CreateDaemonSet) nodes() []string  { return a.Nodes }
