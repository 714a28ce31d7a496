// Package target defines what the runner needs from a place where scenarios
// run. The packages below it are the targets.
package target

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/evictcheck/evictcheck/internal/infra/link"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// Target is a running cluster whose subject has been started.
type Target interface {
	Info() Info
	// Client is the harness's own client.
	Client() kubernetes.Interface
	// Open makes a sandbox with that many nodes. It is called from many goroutines at once.
	Open(ctx context.Context, nodes int) (Sandbox, error)
	// Subject is the evictor under test. It is nil if the harness cannot stop and start it.
	Subject() Subject
	// Link is the fault layer in front of the subject. It is nil if the steps that need it are unsupported.
	Link() *link.Link
	// Unsupported returns "" for the steps that the target lists as its own, and
	// else why it cannot play one: [Unlisted], if it knows nothing of the step.
	Unsupported(action scenario.Action) string
	// Close stops or removes everything that the target started or made.
	Close(ctx context.Context) error
}

// Unlisted is why a target skips a step that nobody has taught it.
func Unlisted(action scenario.Action) string {
	return "this target does not play " + action.Kind() + " steps"
}

// Sandbox is one scenario's own fresh namespace, ready for pods, and its own
// nodes: Ready, labelled, and with no taints but those in Info.ReservedTaints.
// Each method returns once its change is in force. Nodes go by their API names.
type Sandbox interface {
	Namespace() string
	Nodes() []string
	// Shape adds what this target needs to a pod, a template or a workload (whose
	// spec is nil): labels, a container, a security context. The runner sets the
	// name, RunLabel, node, affinity and tolerations first; Shape may append
	// tolerations for Info.ReservedTaints.
	Shape(meta *metav1.ObjectMeta, spec *corev1.PodSpec)

	// AddBudget and AddPriorityClass make what a shaped pod needs beside it, unless the name is taken.
	AddBudget(ctx context.Context, budget *policyv1.PodDisruptionBudget) error
	AddPriorityClass(ctx context.Context, class *schedulingv1.PriorityClass) error

	SetHealth(ctx context.Context, node string, health scenario.Health) error
	// Shutdown returns once the kubelet has been told; the node reports it a little later.
	Shutdown(ctx context.Context, node string) error
	Boot(ctx context.Context, node string, cancelled bool) error
	DeleteNode(ctx context.Context, node string) error
	// RemakeNode returns once a new Node has the name of one that was deleted.
	RemakeNode(ctx context.Context, node string) error
	FinishPod(ctx context.Context, pod string, phase corev1.PodPhase) error
	// RefuseDeletes starts or stops refusing deletes and evictions of the sandbox's
	// pods, for all but the harness. It does not write to the pods, which would wake the subject.
	RefuseDeletes(ctx context.Context, refuse bool) error

	// Doubts lists the harness's own lapses so far, such as a late heartbeat.
	Doubts() []string
	// Close removes the sandbox and all that is in it.
	Close(ctx context.Context) error
}

// Subject controls the evictor under test.
type Subject interface {
	// Stop kills it, with no chance to clean up, and returns once it is dead.
	Stop(ctx context.Context) error
	// Start starts it again and returns without waiting for it to be ready.
	Start(ctx context.Context) error
	// Crashed delivers an error, with the log's tail, each time it ends without Stop.
	// The channel is the same for the subject's whole life, and buffered.
	Crashed() <-chan error
}

// Hosted is a Subject that something else runs, so that Start does not show it to be running, nor Crashed to have ended.
type Hosted interface {
	// Up reports whether it is known to be running now.
	Up(ctx context.Context) bool
}

// Logger is a Subject whose log the harness sees.
type Logger interface {
	// Log returns what it wrote in a span, redacted. It leaves out lines that are not about the scenario with those names.
	Log(from, to time.Time, names []string) string
}

// LifecycleStopper is a target that can stop node lifecycle. Its methods are called while the subject is restarted.
type LifecycleStopper interface {
	StopLifecycle(ctx context.Context) error
	// StartLifecycle returns once it is at work again.
	StartLifecycle(ctx context.Context) error
}

// OwnOpener is a target that keeps the harness's own pods off the scenarios' kind of node. That node counts towards Info.MaxNodes.
type OwnOpener interface {
	// OpenOwn makes a sandbox with one node.
	OpenOwn(ctx context.Context) (Sandbox, error)
}

// Info describes a target to the runner and to reports.
type Info struct {
	// Name is "envtest", "sim", "kind" or "cluster".
	Name  string
	RunID string
	// KubernetesVersion is the API server's, such as "v1.37.2".
	KubernetesVersion string
	// Cluster names a cluster that the harness did not start. It holds no credentials.
	Cluster    string
	Components Components

	// Virtual means that time stands still while anything works, so what is seen
	// happened at that instant, and the runner needs no probes.
	Virtual bool
	// Shared means that others may write to the cluster.
	Shared bool
	// DisruptionCondition is true where evicted pods must carry DisruptionTarget.
	DisruptionCondition bool
	// ReservedTaints are keys of taints that the target keeps on its nodes. The runner leaves them alone.
	ReservedTaints []string
	// MaxNodes bounds the nodes in open sandboxes; 0 is no bound.
	MaxNodes int
	// MaxFailedNodes bounds the nodes that one wave may fail or shut down; 0 is no bound.
	MaxFailedNodes int
	// RequestRate is how many requests a second the subject may send; 0 means UsualRate.
	RequestRate float64
	// ClockOffset is the cluster's clock minus the harness's, give or take ClockError.
	ClockOffset, ClockError time.Duration
	// NotReadyAllowance and SilentAllowance are how long node lifecycle may take to
	// taint a failed node. The first also bounds how long it may take to lift the taint.
	NotReadyAllowance, SilentAllowance time.Duration
	// NodeGracePeriod is how long node lifecycle lets a node be silent; 0 is unknown.
	NodeGracePeriod time.Duration
	// Settings are the control plane's before any stretch, if the harness chose them. Each sandbox is then a region of its own.
	Settings *scenario.Settings
}

// Components says who does each job, so that a subject gets no credit or blame
// for Kubernetes' work: "kubernetes", "reference", a command, or "" for nobody.
type Components struct {
	TaintEviction  string `json:"taintEviction"`
	NodeLifecycle  string `json:"nodeLifecycle"`
	DaemonSet      string `json:"daemonSet"`
	Admission      string `json:"admission"`
	ShutdownGuard  string `json:"shutdownGuard"`
	DeviceEviction string `json:"deviceEviction,omitempty"`
}
