package apiserver

import (
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes/scheme"
)

// message is a type with a protobuf encoding, as all built-in API types are.
type message interface {
	runtime.Object
	marshaler
	Unmarshal([]byte) error
}

// object is a message too, unless it is custom.
type object interface {
	runtime.Object
	metav1.Object
}

// resource is a kind of object that the server holds, and the rules for writing it.
type resource struct {
	kind         schema.GroupVersionKind
	plural       string
	namespaced   bool
	readOnly     bool
	subresources []string
	// needsVersion refuses an update that names no resourceVersion.
	needsVersion bool
	// createdByUpdate lets a PUT make one that does not exist.
	createdByUpdate bool
	// admit defaults and validates obj, which is about to replace old (nil on create).
	admit func(obj, old object, subresource string) field.ErrorList

	// custom objects are unstructured, and have no protobuf encoding.
	custom bool
	// storedAs is another version of a custom resource, whose objects this one shares.
	storedAs *resource
	// selectable are a custom resource's own paths for field selectors.
	selectable []string
}

var (
	pods = &resource{
		kind: corev1.SchemeGroupVersion.WithKind("Pod"), plural: "pods", namespaced: true,
		subresources: []string{"status", "binding", "eviction"}, admit: admitPod,
	}
	nodes = &resource{
		kind: corev1.SchemeGroupVersion.WithKind("Node"), plural: "nodes",
		subresources: []string{"status"}, admit: admitNode,
	}
	namespaces = &resource{kind: corev1.SchemeGroupVersion.WithKind("Namespace"), plural: "namespaces", admit: admitNamespace}
	leases     = &resource{kind: coordinationv1.SchemeGroupVersion.WithKind("Lease"), plural: "leases", namespaced: true, needsVersion: true, createdByUpdate: true}

	resources = slices.Concat([]*resource{
		pods, nodes, namespaces, leases,
		{kind: corev1.SchemeGroupVersion.WithKind("ConfigMap"), plural: "configmaps", namespaced: true},
		{kind: corev1.SchemeGroupVersion.WithKind("Event"), plural: "events", namespaced: true, createdByUpdate: true},
		{kind: eventsv1.SchemeGroupVersion.WithKind("Event"), plural: "events", namespaced: true, createdByUpdate: true},
	}, workloadResources, deviceResources)
)

func (s *Server) findResource(version schema.GroupVersion, plural string) *resource {
	i := slices.IndexFunc(s.resources, func(r *resource) bool { return r.plural == plural && r.kind.GroupVersion() == version })
	if i < 0 {
		return nil
	}
	return s.resources[i]
}

func (r *resource) groupResource() schema.GroupResource {
	return schema.GroupResource{Group: r.kind.Group, Resource: r.plural}
}

func (r *resource) listKind() schema.GroupVersionKind {
	return r.kind.GroupVersion().WithKind(r.kind.Kind + "List")
}

func (r *resource) newObject() object {
	if r.custom {
		return &unstructured.Unstructured{}
	}
	return newMessage(r.kind).(object)
}

func newMessage(kind schema.GroupVersionKind) message {
	obj, err := scheme.Scheme.New(kind)
	if err != nil {
		panic(err) // Every kind above is built in.
	}
	return obj.(message)
}

// shallowCopy returns a copy whose top-level and metadata fields may be
// replaced. Stored objects never change, so versions share the rest.
func shallowCopy(obj object) object {
	switch obj := obj.(type) {
	case *corev1.Pod:
		return new(*obj)
	case *corev1.Node:
		return new(*obj)
	}
	return obj.DeepCopyObject().(object)
}
