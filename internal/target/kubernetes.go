package target

import (
	"cmp"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
)

// Sim is the name of the target whose API server is simulated.
const Sim = "sim"

// What every target knows of Kubernetes.
const (
	// Kubernetes is its name among the [Components].
	Kubernetes = "kubernetes"
	// UsualRate is kube-controller-manager's default limit, in requests a second, and UsualBurst goes with it.
	UsualRate  = 20
	UsualBurst = 30
	// DisruptionConditionMinor is the first release that gives evicted pods DisruptionTarget.
	DisruptionConditionMinor = 26
)

// Rate is how many requests a second the subject is taken to be able to send.
func (i Info) Rate() float64 { return cmp.Or(i.RequestRate, UsualRate) }

// MinorOf returns 34 for "v1.34.3". A developer's build, with no version stamped on it, counts as the newest.
func MinorOf(gitVersion string) uint {
	if v, err := version.ParseGeneric(gitVersion); err == nil && v.Major() == 1 {
		return v.Minor()
	}
	return math.MaxUint
}

// ExpectLifecycle works out from the Settings how long node lifecycle may take over one failed node.
func (i *Info) ExpectLifecycle(stretch int) {
	// Besides its passes, it has the queue of nodes to taint, and its requests. A silent node is noticed a pass later, and takes more.
	const notReadyWork, silentWork = 2 * time.Second, 2500 * time.Millisecond
	i.NodeGracePeriod = i.Settings.Stretched(stretch).GracePeriod
	i.NotReadyAllowance = 2*i.Settings.MonitorPeriod + notReadyWork
	i.SilentAllowance = i.NodeGracePeriod + 3*i.Settings.MonitorPeriod + silentWork
}
