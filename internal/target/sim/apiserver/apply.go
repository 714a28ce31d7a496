package apiserver

import (
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"
)

// Tracking who owns each field would slow every write many times over. So an
// object is tracked only from its first server-side apply, at which all that it
// holds goes to one manager, as on a real server after managedFields is cleared.

var typeConverter = sync.OnceValue(func() managedfields.TypeConverter {
	return applyconfigurations.NewTypeConverter(scheme.Scheme)
})

func fieldManager(at address) *managedfields.FieldManager {
	kind := at.resource.kind
	manager, err := managedfields.NewDefaultFieldManager(typeConverter(), scheme.Scheme, scheme.Scheme, scheme.Scheme,
		kind, kind.GroupVersion(), at.subresource, nil)
	if err != nil {
		panic(err) // It fails only for want of a type converter.
	}
	return manager
}

// apply is server-side apply. It reports whether it created the object.
func (s *Server) apply(at address, patch []byte, manager string, force bool) (v *version, created bool, err error) {
	if at.resource.custom {
		return nil, false, lacking("server-side apply of custom resources") // How lists merge is in the schema, which is not read.
	}
	if manager == "" {
		return nil, false, apierrors.NewBadRequest("fieldManager is required for an apply patch")
	}
	var applied unstructured.Unstructured
	if err := yaml.Unmarshal(patch, &applied); err != nil {
		return nil, false, apierrors.NewBadRequest(err.Error())
	}
	old, missing := s.lookUp(at.resource, at.namespace, at.name)
	live := at.resource.newObject()
	if missing == nil {
		live = old.obj
	} else if at.subresource != "" {
		return nil, false, missing
	}
	if live = withKind(at, live); !isTracked(live) {
		live.SetManagedFields(nil)
	}
	merged, err := fieldManager(at).Apply(live, &applied, manager, force)
	if err != nil {
		return nil, false, err
	}
	obj := merged.(object)
	obj.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	if missing == nil {
		v, err = s.replace(at, old, obj)
		return v, false, err
	}
	if obj.GetUID() != "" {
		return nil, false, conflict(at, "uid mismatch: the provided object specified UID %s, and no existing object was found", obj.GetUID())
	}
	v, err = s.create(at, obj)
	return v, true, err
}

// bornBound is the one entry of a pod that was created with its nodeName. Nothing else tells
// such a pod from one that was bound when its kubelet, late, first reported it.
var bornBound = metav1.ManagedFieldsEntry{
	Manager: "created-bound", Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: "v1",
	FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:nodeName":{}}}`),
}

func isTracked(obj object) bool {
	return slices.ContainsFunc(obj.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager != bornBound.Manager })
}

// trackUpdate gives manager the fields that obj changes, if old is tracked.
func trackUpdate(at address, old, obj object, manager string) object {
	if !isTracked(old) {
		return obj
	}
	tracked := fieldManager(at).UpdateNoErrors(withKind(at, old), withKind(at, obj), manager).(object)
	tracked.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	return tracked
}

func withKind(at address, obj object) object {
	obj = obj.DeepCopyObject().(object)
	obj.GetObjectKind().SetGroupVersionKind(at.resource.kind)
	return obj
}
