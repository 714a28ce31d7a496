package history

import (
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/judge"
)

// PodReleased is a request of the scenario's that removed a pod which was already going.
type PodReleased types.UID

func (PodReleased) fact() {}

// ownName is the scenario's name for a pod.
func (s PodSeen) ownName() string {
	if home := s.Labels[mark.HomeLabel]; home != "" {
		return strings.TrimPrefix(s.Name, home+".")
	}
	return s.Name
}

// protections are read from a pod's first version. The Job controller's finalizer is its own to remove, as are others' where others may write.
func (b *builder) protections(created PodSeen) judge.Protections {
	return judge.Protections{
		GracePeriod: created.Spec.TerminationGracePeriodSeconds,
		SlowToStop:  metav1.HasAnnotation(created.ObjectMeta, mark.SlowToStopAnnotation),
		Budget:      metav1.HasLabel(created.ObjectMeta, mark.BudgetLabel),
		Finalizers: slices.DeleteFunc(slices.Clone(created.Finalizers), func(name string) bool {
			return name == batchv1.JobTrackingFinalizer || b.Info.Shared && !mark.Inert(name)
		}),
	}
}

// followRemoval adds to a later version of a pod what has become of its protections, and whose doing that may be.
func (b *builder) followRemoval(pod *judge.Pod, version *judge.PodVersion, e Event, seen PodSeen) {
	version.DeletionGrace = seen.DeletionGracePeriodSeconds
	for _, name := range pod.Finalizers {
		// The write that takes off the last finalizer is never stored: the watch shows the pod gone, and still with it.
		if seen.Gone || !slices.Contains(seen.Finalizers, name) {
			version.LostFinalizers = append(version.LostFinalizers, name)
		}
	}
	last := pod.Versions[len(pod.Versions)-1]
	if request, ok := b.requests[PodReleased(seen.UID)]; ok && last.Deleting && !e.At.To.Before(request.At.From) {
		version.Actor = request.By
	}
}
