package stock

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// DeviceWait is how long after its timeAdded a device's taint evicts. Kubernetes reads only the tolerations that name
// NoExecute, in any order, and the shortest counts. Seconds that overflow give another wait, which may be negative.
func DeviceWait(tolerations []corev1.Toleration, taint corev1.Taint) time.Duration {
	var shortest *int64
	for _, t := range tolerations {
		switch {
		case t.Effect != corev1.TaintEffectNoExecute || !Tolerates(t, taint):
		case t.TolerationSeconds == nil:
			return Never
		case shortest == nil || *t.TolerationSeconds < *shortest:
			shortest = t.TolerationSeconds
		}
	}
	if shortest == nil {
		return 0
	}
	return time.Duration(max(*shortest, 0)) * time.Second
}
