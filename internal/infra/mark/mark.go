// Package mark names the labels and messages by which the parts of the harness recognize each other's objects.
package mark

import "strings"

const (
	// RunLabel is on every Node, Namespace and Pod of a run, with the run's id as its value.
	// The runner watches Pods (in all namespaces) and Nodes by it.
	RunLabel = "evictcheck.io/run"
	// NodeLabel is on every Node of a sandbox, with the Node's name as its value.
	// Workloads are held to their nodes by it.
	NodeLabel = "evictcheck.io/node"
	// UncountedLabel keeps a Node out of node lifecycle's judgement of a zone's health, from Kubernetes 1.19.
	UncountedLabel = "node.kubernetes.io/exclude-disruption"
	// RegionLabel keeps one sandbox's zones apart from another's. Node lifecycle reads it before the newer label, which a scenario may set.
	RegionLabel = "failure-domain.beta.kubernetes.io/region"
	// ShutdownMessage is what a kubelet writes in its Ready condition during a graceful shutdown.
	ShutdownMessage = "node is shutting down"
)

// The marks of a pod that a scenario has given a shape.
const (
	// HomeLabel is on a pod outside its sandbox's namespace, with that namespace as its value.
	// The pod's name begins with the value and a dot.
	HomeLabel = "evictcheck.io/home"
	// BudgetLabel is what a pod's disruption budget selects it by.
	BudgetLabel = "evictcheck.io/budget"
	// StatusAnnotation holds, as JSON, the status that a simulated kubelet reports once it has admitted the pod.
	StatusAnnotation = "evictcheck.io/status"
	// SlowToStopAnnotation makes a simulated kubelet use all of the pod's grace period.
	SlowToStopAnnotation = "evictcheck.io/slow-to-stop"
	// InertPrefix begins the finalizers, labels and annotations that mean nothing to any real controller.
	InertPrefix = "example.com/"
)

// Inert reports whether a name has [InertPrefix].
func Inert(name string) bool { return strings.HasPrefix(name, InertPrefix) }
