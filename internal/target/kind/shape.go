package kind

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
)

// unplayableShape says why a real kubelet cannot be given a pod, or returns "".
func unplayableShape(a scenario.CreatePod) string {
	switch {
	case a.Shape == nil:
		return ""
	case slices.ContainsFunc(scenario.Traits(a.Shape), func(trait string) bool { return strings.HasPrefix(trait, "status.") }):
		return "a real kubelet reports a pod's status by itself"
	case slices.ContainsFunc(a.Shape.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil }):
		return "a real kubelet cannot start a pod whose claim does not exist"
	}
	return target.UnsafeShape(a)
}
