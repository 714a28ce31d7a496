package evictor

import (
	"bytes"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// recycling gives each watch a [recycler].
type recycling struct{ runtime.NegotiatedSerializer }

func (r recycling) DecoderToVersion(d runtime.Decoder, version runtime.GroupVersioner) runtime.Decoder {
	return &recycler{Decoder: r.NegotiatedSerializer.DecoderToVersion(d, version)}
}

// recycler decodes a watch's pods and nodes over earlier ones, which would be most of the controller's garbage.
// It needs two, since a watch decodes the next event while the last is observed, and then waits.
type recycler struct {
	runtime.Decoder
	envelope      runtime.Unknown
	last, earlier any
}

func (r *recycler) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	r.envelope = runtime.Unknown{Raw: r.envelope.Raw[:0]}
	wrapped, isProtobuf := bytes.CutPrefix(data, []byte("k8s\x00"))
	if into != nil || !isProtobuf || r.envelope.Unmarshal(wrapped) != nil || r.envelope.APIVersion != "v1" {
		return r.Decoder.Decode(data, defaults, into)
	}
	switch r.envelope.Kind {
	case "Pod":
		pod := spare[corev1.Pod](r)
		old := *pod
		*pod = corev1.Pod{}
		clear(old.Labels)
		pod.Labels, pod.ManagedFields, pod.Status.Conditions = old.Labels, old.ManagedFields[:0], old.Status.Conditions[:0]
		pod.Spec.Containers, pod.Spec.Tolerations = old.Spec.Containers[:0], old.Spec.Tolerations[:0]
		return pod, nil, pod.Unmarshal(r.envelope.Raw)
	case "Node":
		node := spare[corev1.Node](r)
		old := *node
		*node = corev1.Node{}
		clear(old.Labels)
		node.Labels, node.Spec.Taints, node.Status.Conditions = old.Labels, old.Spec.Taints[:0], old.Status.Conditions[:0]
		return node, nil, node.Unmarshal(r.envelope.Raw)
	}
	return r.Decoder.Decode(data, defaults, into)
}

// spare returns the object before the last, or a new one.
func spare[T any](r *recycler) *T {
	object, ok := r.earlier.(*T)
	if !ok {
		object = new(T)
	}
	r.earlier, r.last = r.last, object
	return object
}
