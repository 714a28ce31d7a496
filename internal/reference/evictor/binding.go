package evictor

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// bindingTime says when a pod that is seen bound for the first time was bound.
func bindingTime(p *corev1.Pod, how sighting, clock *clock) time.Time {
	recorded := recordedBinding(p, how)
	if recorded.IsZero() {
		return how.at
	}
	recorded = clock.fromServer(recorded)
	// The API drops the fraction. If the watch brought the news within that second, its arrival is more exact.
	if how.live() && how.at.Sub(recorded) < time.Second {
		return how.at
	}
	return earlier(recorded, how.at)
}

// recordedBinding returns the timestamp that the binding left on the pod, or zero.
func recordedBinding(p *corev1.Pod, how sighting) time.Time {
	created := p.CreationTimestamp.Time
	if how.event == watch.Added {
		return created
	}
	var recorded time.Time
	switch scheduled := trueCondition(p, corev1.PodScheduled); {
	case scheduled != nil && !scheduled.LastTransitionTime.IsZero():
		recorded = scheduled.LastTransitionTime.Time
	case how.live():
		return time.Time{}
	case p.Status.StartTime != nil:
		// A kubelet that rejects a pod drops its conditions.
		recorded = p.Status.StartTime.Time
	}
	// On a pod that was born bound, the kubelet writes PodScheduled whenever it first sees the pod.
	if !recorded.After(created) || bornBound(p) {
		return created
	}
	return recorded
}
