package target

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// harmlessTraits of a pod reach nothing outside its namespace and its node.
var harmlessTraits = []string{
	"metadata.labels", "metadata.annotations", "metadata.finalizers",
	"spec.terminationGracePeriodSeconds", "spec.restartPolicy", "spec.priorityClassName", "spec.volumes",
}

// UnsafeShape says why a cluster with all its controllers, which outlives the run, is not given the
// shape in a step; or returns "". It lists what is safe, so a field that the API gains is refused.
func UnsafeShape(action scenario.Action) string {
	switch a := action.(type) {
	case scenario.CreatePod:
		return unsafePod(a.Shape)
	case scenario.SetNode:
		return unsafeNode(a.Shape)
	default:
		return ""
	}
}

func unsafePod(pod *corev1.Pod) string {
	if pod == nil {
		return ""
	}
	if len(pod.OwnerReferences) > 0 {
		return "this cluster's garbage collector would remove a pod whose owner does not exist"
	}
	for _, trait := range scenario.Traits(pod) {
		if !slices.Contains(harmlessTraits, trait) && !strings.HasPrefix(trait, "status.") {
			return fmt.Sprintf("a pod's %s could affect the rest of this cluster", trait)
		}
	}
	if _, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]; mirror {
		return "this cluster could take a mirror pod for one of its own components"
	}
	if name := firstActive(pod.Finalizers); name != "" {
		return fmt.Sprintf("the finalizer %s may be a controller's; only those under %s are used on this cluster", name, mark.InertPrefix)
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.VolumeSource != (corev1.VolumeSource{EmptyDir: volume.EmptyDir, PersistentVolumeClaim: volume.PersistentVolumeClaim}) {
			return fmt.Sprintf("the volume %s could reach a host or real storage", volume.Name)
		}
	}
	return ""
}

func unsafeNode(node *corev1.Node) string {
	if node == nil {
		return ""
	}
	for _, trait := range scenario.Traits(node) {
		if trait != "spec.unschedulable" && !strings.HasPrefix(trait, "metadata.") {
			return fmt.Sprintf("a Node's %s could make this cluster repair or remove a machine", trait)
		}
	}
	if key := firstActive(slices.Concat(slices.Sorted(maps.Keys(node.Labels)), slices.Sorted(maps.Keys(node.Annotations)))); key != "" {
		return fmt.Sprintf("%s on a Node could draw this cluster's workloads or controllers to it; only keys under %s are used", key, mark.InertPrefix)
	}
	return ""
}

func firstActive(keys []string) string {
	if i := slices.IndexFunc(keys, func(key string) bool { return !mark.Inert(key) }); i >= 0 {
		return keys[i]
	}
	return ""
}
