package evictor

import (
	"bytes"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// bornBound reports whether the pod is known to have been created with its
// nodeName. Neither a binding nor an update gives that field a manager; only
// the create request does, or a later server-side apply.
func bornBound(p *corev1.Pod) bool {
	for _, entry := range p.ManagedFields {
		if entry.Operation == metav1.ManagedFieldsOperationUpdate && entry.Manager != "before-first-apply" && managesSpec(entry, "f:nodeName") {
			return true
		}
	}
	return false
}

// applier is a tool that owns a node's taints by server-side apply. The list is
// atomic, so a stamp would take all of it away, and the tool's next apply would be refused.
type applier struct {
	exists bool
	// at is when it last changed anything, or zero.
	at time.Time
}

func applierOf(n *corev1.Node) (a applier) {
	for _, entry := range n.ManagedFields {
		if entry.Operation == metav1.ManagedFieldsOperationApply && managesSpec(entry, "f:taints") {
			a.exists = true
			if entry.Time != nil {
				a.at = later(a.at, entry.Time.Time)
			}
		}
	}
	return a
}

// idleSince reports whether the taints cannot have changed between two sightings: any other writer would have taken them over.
func (a applier) idleSince(before applier) bool { return !a.at.IsZero() && a.at.Equal(before.at) }

func managesSpec(entry metav1.ManagedFieldsEntry, field string) bool {
	if entry.FieldsV1 == nil || !bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(field)) {
		return false
	}
	var fields struct {
		Spec map[string]struct{} `json:"f:spec"`
	}
	if json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
		return false
	}
	_, managed := fields.Spec[field]
	return managed
}
