// Package mark names the labels and messages by which the parts of the harness recognize each other's objects.
package mark

const (
	// RunLabel is on every Node, Namespace and Pod of a run, with the run's id as its value.
	// The runner watches Pods (in all namespaces) and Nodes by it.
	RunLabel = "evictcheck.io/run"
	// NodeLabel is on every Node of a sandbox, with the Node's name as its value.
	// Workloads are held to their nodes by it.
	NodeLabel = "evictcheck.io/node"
	// ShutdownMessage is what a kubelet writes in its Ready condition during a graceful shutdown.
	ShutdownMessage = "node is shutting down"
)
