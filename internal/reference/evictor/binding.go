package evictor

import (
	"bytes"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// bindingTime says when a pod that is seen bound for the first time was bound.
func bindingTime(p *corev1.Pod, how sighting) time.Time {
	recorded := recordedBinding(p, how)
	// The API drops the fraction. If the watch brought the news within that second, its arrival is more exact.
	if recorded.IsZero() || how.live() && how.at.Sub(recorded) < time.Second {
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

// managedNodeName is how managedFields names spec.nodeName.
var managedNodeName = []byte(`"f:nodeName"`)

// bornBound reports whether the pod is known to have been created with its
// nodeName. Neither a binding nor an update gives that field a manager; only
// the create request does, or a later server-side apply.
func bornBound(p *corev1.Pod) bool {
	for _, entry := range p.ManagedFields {
		if entry.Operation != metav1.ManagedFieldsOperationUpdate || entry.Manager == "before-first-apply" || entry.FieldsV1 == nil {
			continue
		}
		raw := entry.FieldsV1.GetRawBytes()
		if !bytes.Contains(raw, managedNodeName) {
			continue
		}
		var fields struct {
			Spec struct {
				NodeName *struct{} `json:"f:nodeName"`
			} `json:"f:spec"`
		}
		if json.Unmarshal(raw, &fields) == nil && fields.Spec.NodeName != nil {
			return true
		}
	}
	return false
}
