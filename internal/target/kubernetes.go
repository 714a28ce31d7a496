package target

import (
	"cmp"
	"math"

	"k8s.io/apimachinery/pkg/util/version"
)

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
