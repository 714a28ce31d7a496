package judge

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// History is everything that was observed of some pods and nodes, with or without a scenario. Every time in
// it is an offset from its start, on one monotonic clock; in JSON it
// is a count of nanoseconds.
type History struct {
	// Until is the scenario's length. End is how far the record is known to be complete.
	Until time.Duration `json:"until"`
	End   time.Duration `json:"end"`
	// About lists the requirements that the scenario says it tests.
	About      []oracle.Requirement `json:"about,omitempty"`
	Conditions Conditions           `json:"conditions"`

	Steps     []StepRecord `json:"steps,omitempty"`
	Nodes     []Node       `json:"nodes,omitempty"`
	Pods      []Pod        `json:"pods,omitempty"`
	Workloads []Workload   `json:"workloads,omitempty"`
	Outages   []Outage     `json:"outages,omitempty"`
	// UpSince is when the subject first showed that it was at work after its last start, if that start is not among the Outages.
	UpSince *time.Duration `json:"upSince,omitempty"`
	DeviceRecord
	// Refusals are the spans in which the API may have refused to delete pods.
	Refusals []Interval `json:"refusals,omitempty"`
	// WatchFaults, in the order of their ends, and WriteFaults are what was done to the subject's link.
	WatchFaults []WatchFault `json:"watchFaults,omitempty"`
	WriteFaults []WriteFault `json:"writeFaults,omitempty"`
	// Queued is when pods that are not in this history may have kept the subject at its rate limit.
	Queued []Interval `json:"queued,omitempty"`
	// Unseen lists the checks of which this history holds too little to speak.
	Unseen []oracle.Requirement `json:"unseen,omitempty"`
	// Doubts are the harness's own troubles. Any of them makes the verdict inconclusive.
	Doubts []string `json:"doubts,omitempty"`
	// Gaps are evidence that is missing, such as a sign that the subject was working. With one, a scenario can fail but not pass.
	Gaps []string `json:"gaps,omitempty"`
}

// Conditions are the facts about the target that bear on a verdict.
type Conditions struct {
	// Slack is how late the subject may be.
	Slack time.Duration `json:"slack"`
	// StretchedSlack, if greater, is the slack that a stall would have called
	// for. Only the findings that it would not excuse can decide a verdict.
	StretchedSlack time.Duration `json:"stretchedSlack,omitempty"`
	// Stretch is the factor by which the run lengthened its scenario and the allowances here, or 0.
	// The judgement lengthens its own by as much. All times stay real ones.
	Stretch int `json:"stretch,omitempty"`
	// RequestRate is how many requests a second the subject may send. Without it, no pod is excused for waiting its turn.
	RequestRate float64 `json:"requestRate,omitempty"`
	// ClockError bounds how far the cluster's clock may be from what the harness took it for.
	ClockError time.Duration `json:"clockError,omitempty"`
	// NotReadyAllowance and SilentAllowance are how long node lifecycle may take to taint a failed node.
	NotReadyAllowance time.Duration `json:"notReadyAllowance,omitempty"`
	SilentAllowance   time.Duration `json:"silentAllowance,omitempty"`
	Pacing            *Pacing       `json:"pacing,omitempty"`
	// RecoveryWait is how long a subject must, and may, give failed nodes to report after a
	// start. Without it, a failure taint is judged like any other.
	RecoveryWait Interval `json:"recoveryWait,omitzero"`
	// DisruptionCondition is true where evicted pods must carry DisruptionTarget (from 1.26).
	DisruptionCondition bool `json:"disruptionCondition,omitempty"`
	// Shared is true on a cluster where others may write, so a stray change is not the subject's fault.
	Shared bool `json:"shared,omitempty"`
}

// Interval is a span of time. For a change, it happened at some instant inside it.
type Interval struct {
	From time.Duration `json:"from"`
	To   time.Duration `json:"to"`
}

// StepRecord says when a step ran.
type StepRecord struct {
	Kind    string        `json:"kind"`
	Planned time.Duration `json:"planned"`
	At      Interval      `json:"at"`
	// Idle says why the step did nothing, if so.
	Idle string `json:"idle,omitempty"`
}

// Outage is a span in which the subject cannot be expected to act.
type Outage struct {
	// Killed, Started and Ready are when it was stopped, started again, and evicted a canary pod.
	Killed  time.Duration `json:"killed"`
	Started time.Duration `json:"started"`
	Ready   time.Duration `json:"ready"`
	// CanaryIgnored means that the harness gave up waiting, at Ready.
	CanaryIgnored bool `json:"canaryIgnored,omitempty"`
	// NodeLifecycle means that that controller was restarted too.
	NodeLifecycle bool `json:"nodeLifecycle,omitempty"`
}

// Node is the record of one node, under the scenario's name for it.
type Node struct {
	Name string `json:"name"`
	// Versions are in the API's order. The node starts healthy and untainted.
	Versions []NodeVersion `json:"versions,omitempty"`
	// Health is what the scenario made its kubelet report.
	Health []HealthChange `json:"health,omitempty"`
	// NullTimeAdded means that the API printed an unset timeAdded as null.
	NullTimeAdded bool `json:"nullTimeAdded,omitempty"`
}

// Actor says who made a write. At most one field is set, and none if that is
// unknown: a watch does not tell, so only some targets know more than the steps.
type Actor struct {
	ByStep    bool `json:"byStep,omitempty"`
	BySubject bool `json:"bySubject,omitempty"`
	// ByCluster is for the rest of Kubernetes: a kubelet, node lifecycle, a garbage collector.
	ByCluster bool `json:"byCluster,omitempty"`
}

// NodeVersion is a node's state after a write.
type NodeVersion struct {
	At Interval `json:"at"`
	Actor
	Taints       []Taint `json:"taints,omitempty"`
	ShuttingDown bool    `json:"shuttingDown,omitempty"`
	Deleted      bool    `json:"deleted,omitempty"`
	// Zone is that in which node lifecycle counts it, unless it is Uncounted. They are recorded only with a Pacing.
	Zone      string `json:"zone,omitempty"`
	Uncounted bool   `json:"uncounted,omitempty"`
}

// Taint is a taint as the API showed it.
type Taint struct {
	Key       string             `json:"key"`
	Value     string             `json:"value,omitempty"`
	Effect    corev1.TaintEffect `json:"effect"`
	TimeAdded *time.Duration     `json:"timeAdded,omitempty"`
}

// HealthChange is a change in what a kubelet reports. A shutdown is NotReady, and a boot Ready.
type HealthChange struct {
	At       Interval        `json:"at"`
	Health   scenario.Health `json:"health"`
	Shutdown bool            `json:"shutdown,omitempty"`
}

// Pod is the record of one pod, told apart from others by its UID.
type Pod struct {
	// Label names it in reports: "db", "db#2". A workload's pods take the workload's name.
	Label string `json:"label"`
	// Name is its name in the API.
	Name string `json:"name"`
	UID  string `json:"uid,omitempty"`
	// Workload is the name of the workload that made it, if one did.
	Workload string `json:"workload,omitempty"`
	// Requested are the tolerations that the scenario asked for, before admission.
	Requested []corev1.Toleration `json:"requested,omitempty"`
	Protections
	Claims []Reservation `json:"claims,omitempty"`
	// Versions are in the API's order; the first is its creation.
	Versions []PodVersion `json:"versions"`
}

// PodVersion is a pod's state after a write.
type PodVersion struct {
	At Interval `json:"at"`
	Actor
	Node        string              `json:"node,omitempty"`
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
	Phase       corev1.PodPhase     `json:"phase,omitempty"`
	Reason      string              `json:"reason,omitempty"`
	// DisruptionTarget is true if that condition is, and DisruptionReason is the reason that it then gives.
	DisruptionTarget bool   `json:"disruptionTarget,omitempty"`
	DisruptionReason string `json:"disruptionReason,omitempty"`
	// Deleting means that it has a deletionTimestamp, and Gone that it has left the API.
	Deleting bool `json:"deleting,omitempty"`
	Gone     bool `json:"gone,omitempty"`
	// DeletionGrace is its deletionGracePeriodSeconds, and LostFinalizers those of the pod's Finalizers that it no longer has.
	DeletionGrace  *int64   `json:"deletionGracePeriodSeconds,omitempty"`
	LostFinalizers []string `json:"lostFinalizers,omitempty"`
}

// Workload is a Deployment, DaemonSet, StatefulSet or Job that the scenario created.
type Workload struct {
	Name        string              `json:"name"`
	DaemonSet   bool                `json:"daemonSet,omitempty"`
	StatefulSet bool                `json:"statefulSet,omitempty"`
	Job         bool                `json:"job,omitempty"`
	Replicas    int                 `json:"replicas,omitempty"`
	Nodes       []string            `json:"nodes"`
	SetNodeName bool                `json:"setNodeName,omitempty"`
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
	Created     Interval            `json:"created"`
}

// Protections are what bears on how a pod may be removed. A history without them is not judged by them.
type Protections struct {
	// GracePeriod is its terminationGracePeriodSeconds.
	GracePeriod *int64 `json:"gracePeriodSeconds,omitempty"`
	// SlowToStop means that its kubelet lets all of that time pass.
	SlowToStop bool `json:"slowToStop,omitempty"`
	// Finalizers are those that it was created with, and that nobody has reason to remove.
	Finalizers []string `json:"finalizers,omitempty"`
	// Budget means that a PodDisruptionBudget which allows nothing selects it.
	Budget bool `json:"disruptionBudget,omitempty"`
}
