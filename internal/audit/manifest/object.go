// Package manifest finds nodes, pods and pod templates in files, folders and
// clusters, and hands them on one at a time, with only what bears on taints.
//
// YAML and JSON are both parsed into [yaml.Node] trees, an object at a time, so
// that one decoder reads them alike.
package manifest

import (
	"cmp"
	"path"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Object is a node, a pod, something about devices, or anything else that holds a pod template.
type Object struct {
	Ref
	Place Place
	// Owner is the object's controller, if it has one.
	Owner Ref
	// Node and Pod are set for those kinds. A pod's spec is its one template.
	Node      *Node
	Pod       *Pod
	Templates []Template
	// Claim and DeviceTaints are set for the kinds of resource.k8s.io.
	Claim        *Claim
	DeviceTaints *DeviceTaints
	// Retired marks an old revision, kept with no replicas for a rollback.
	Retired bool
	Strays  []Stray
	// Applied means that an API server has accepted it.
	Applied bool
	// Detail is set for a node, a pod and a built-in workload, if the reader was asked for it.
	Detail *Detail
}

// Ref names an object.
type Ref struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func (r Ref) String() string { return r.Kind + " " + r.Path() }

// Path is the name, after the namespace if there is one.
func (r Ref) Path() string { return path.Join(r.Namespace, r.Name) }

// Compare orders by namespace, name and kind.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.Namespace, other.Namespace), cmp.Compare(r.Name, other.Name), cmp.Compare(r.Kind, other.Kind))
}

// Place is a line of a file, or with line 0 all of it. It is zero for what a cluster listed.
type Place struct {
	File string
	Line int
}

func (p Place) String() string {
	if p.File == "" || p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Node is a Node's state.
type Node struct {
	Labels map[string]string
	// Taints has every effect, and the taint that stands for a cordon.
	Taints []corev1.Taint
	Ready  Condition
	// Pool marks the pattern from which a pool's nodes are made. Its Taints are those that last, and StartUp those that an agent must lift.
	Pool    bool
	StartUp []corev1.Taint
}

// Failed reports whether the node is known not to be Ready.
func (n *Node) Failed() bool {
	return n.Ready.Status == corev1.ConditionFalse || n.Ready.Status == corev1.ConditionUnknown
}

// Condition is one of a node's or a pod's. It is zero if the object has none of that type.
type Condition struct {
	Status          corev1.ConditionStatus
	Reason, Message string
	Since           time.Time
}

// Pod is a Pod's state.
type Pod struct {
	// Bound is when it came to its node; zero for a manifest that has not been applied.
	Bound  time.Time
	Phase  corev1.PodPhase
	Reason string
	// Deleted is its deletionTimestamp, which is when its grace period ends.
	Deleted              time.Time
	Finalizers           []string
	Scheduled, Disrupted Condition
	// Static pods are run by the kubelet from a file, and the API has only their mirror.
	Static bool
	// TemplateHash ends the name of its ReplicaSet, if a Deployment or the like made that.
	TemplateHash string
	// ClaimantUID is its UID if it has a claim to devices.
	ClaimantUID string
}

// Template is what an object asks for its pods.
type Template struct {
	// Path leads from the object to the pod spec.
	Path        string
	Maker       Maker
	NodeName    string
	Tolerations []corev1.Toleration
	Placement   Placement
	// Bare marks a list of tolerations that an operator or a chart puts in a template, which was not seen.
	Bare bool
}

// Stray is a list of tolerations that no pod gets.
type Stray struct {
	// Path is where it is, and Home where it belongs.
	Path, Home string
}
