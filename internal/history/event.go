package history

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// Event is one thing that the harness did or saw.
type Event struct {
	What Fact
	// At runs from a request to its reply. For what a watch showed, it holds the instant of the write.
	At Span
	// By is who acted. A watch does not tell, so what it showed has an actor only if the target knows one.
	By judge.Actor
}

// Span is an interval on the harness's monotonic clock.
type Span struct{ From, To time.Time }

// Fact is what an event says. Nodes go by their API names.
//
//sumtype:decl
type Fact interface{ fact() }

type (
	// Step is a step of the scenario that has run. Idle says why it did nothing, if so.
	Step struct {
		Kind, Idle string
		Planned    time.Duration
	}
	// Wrote is a request that gave a pod or a node that resourceVersion.
	Wrote struct {
		UID     types.UID
		Version string
	}
	// Requested has the tolerations that a new pod was sent with, before admission.
	Requested struct {
		Pod         types.UID
		Tolerations []corev1.Toleration
	}
	// PodDeleted is the request that began a pod's deletion.
	PodDeleted types.UID
	// PodFinished is a request to a pod's kubelet to end its containers.
	PodFinished types.UID
	// NodeDeleted is the request that deleted a node.
	NodeDeleted types.UID
	// NullTimeAdded names a node of which the API printed an unset timeAdded as null.
	NullTimeAdded string
	// HealthSet is a change in what a node's kubelet reports.
	HealthSet struct {
		Node     string
		Health   scenario.Health
		Shutdown bool
	}
	// WorkloadCreated is the request that made a workload.
	WorkloadCreated judge.Workload
	// PodSeen is a watch event. Those of one object must come in the API's order.
	PodSeen struct {
		*corev1.Pod
		Gone bool
	}
	// NodeSeen is a watch event, like PodSeen.
	NodeSeen struct {
		*corev1.Node
		Gone bool
	}
	// Probe is how long a write of the harness's own took to reach the watch, and why the API did not take one.
	Probe struct {
		Delay time.Duration
		Err   error
	}
	// Outage lasts from when the subject was killed until it evicted a canary, or was given up on.
	Outage struct {
		Started                      time.Time
		CanaryIgnored, NodeLifecycle bool
	}
	// Refusal lasts for as long as the API may have refused to delete pods.
	Refusal struct {
		// Confirmed is when admission was known to refuse them.
		Confirmed Span
	}
	// Doubt is a trouble of the harness's own.
	Doubt string
)

func (Step) fact()            {}
func (Wrote) fact()           {}
func (Requested) fact()       {}
func (PodDeleted) fact()      {}
func (PodFinished) fact()     {}
func (NodeDeleted) fact()     {}
func (NullTimeAdded) fact()   {}
func (HealthSet) fact()       {}
func (WorkloadCreated) fact() {}
func (PodSeen) fact()         {}
func (NodeSeen) fact()        {}
func (Probe) fact()           {}
func (Outage) fact()          {}
func (Refusal) fact()         {}
func (Doubt) fact()           {}

// Leaving reports whether the pod has begun to go.
func (s PodSeen) Leaving() bool { return s.Gone || s.DeletionTimestamp != nil }
