package apiserver

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
)

// address is what a request is about. A collection has no name.
type address struct {
	resource                     *resource
	namespace, name, subresource string
}

var metadataPath = field.NewPath("metadata")

// The verbs in this file expect the server to be locked, and keep the object that they are given.

func (s *Server) create(at address, obj object) (*version, error) {
	r := at.resource
	if err := settleNamespace(at, obj); err != nil {
		return nil, err
	}
	if r.namespaced {
		if r != pods {
			s.assumeInstalled(at.namespace)
		}
		if _, err := s.lookUp(namespaces, "", at.namespace); err != nil {
			return nil, err
		}
	}
	if obj.GetResourceVersion() != "" {
		return nil, apierrors.NewInternalError(errors.New("resourceVersion should not be set on objects to be created"))
	}
	if obj.GetName() == "" && obj.GetGenerateName() != "" {
		const longestPrefix = 58
		for prefix := obj.GetGenerateName(); obj.GetName() == "" || s.table(r).find(at.namespace, obj.GetName()) != nil; {
			obj.SetName(prefix[:min(len(prefix), longestPrefix)] + rand.String(5))
		}
	}
	obj.SetDeletionTimestamp(nil)
	obj.SetDeletionGracePeriodSeconds(nil)
	s.stampNew(obj)

	var problems field.ErrorList
	for _, problem := range validation.NameIsDNSSubdomain(obj.GetName(), false) {
		problems = append(problems, field.Invalid(metadataPath.Child("name"), obj.GetName(), problem))
	}
	if err := s.admit(at, obj, nil, problems); err != nil {
		return nil, err
	}
	if s.table(r).find(at.namespace, obj.GetName()) != nil {
		return nil, apierrors.NewAlreadyExists(r.groupResource(), obj.GetName())
	}
	return s.put(r, nil, obj), nil
}

func (s *Server) update(at address, obj object, manager string) (*version, error) {
	old, err := s.lookUp(at.resource, at.namespace, at.name)
	if err != nil {
		return nil, err
	}
	// In an update the UID is a precondition; in a patch it is a field that may not change.
	if uid := obj.GetUID(); uid != "" && uid != old.obj.GetUID() {
		return nil, conflict(at, "Precondition failed: UID in precondition: %s, UID in object meta: %s", uid, old.obj.GetUID())
	}
	if at.resource.needsVersion && obj.GetResourceVersion() == "" {
		return nil, invalid(at.resource, at.name, field.Invalid(metadataPath.Child("resourceVersion"), 0, "must be specified for an update"))
	}
	return s.replace(at, old, trackUpdate(at, old.obj, obj, manager))
}

// createByUpdate is a PUT of an object that does not exist.
func (s *Server) createByUpdate(at address, obj object) (*version, error) {
	if err := checkName(at, obj); err != nil {
		return nil, err
	}
	if uid := obj.GetUID(); uid != "" {
		return nil, conflict(at, "Precondition failed: UID in precondition: %s, UID in object meta: ", uid)
	}
	obj.SetResourceVersion("")
	return s.create(at, obj)
}

func checkName(at address, obj object) error {
	if obj.GetName() != at.name {
		return apierrors.NewBadRequest(fmt.Sprintf("the name of the object (%s) does not match the name on the URL (%s)", obj.GetName(), at.name))
	}
	return nil
}

// replace is the end of every update and patch.
func (s *Server) replace(at address, old *version, obj object) (*version, error) {
	if err := settleNamespace(at, obj); err != nil {
		return nil, err
	}
	if err := checkName(at, obj); err != nil {
		return nil, err
	}
	if rv := obj.GetResourceVersion(); rv != "" && rv != old.obj.GetResourceVersion() {
		return nil, conflict(at, "the object has been modified; please apply your changes to the latest version and try again")
	}
	if err := s.admit(at, obj, old.obj, keepSystemFields(obj, old.obj)); err != nil {
		return nil, err
	}
	return s.putOrFinish(at.resource, old, obj), nil
}

// putOrFinish stores obj, unless that takes away the last finalizer that its deletion waited for.
func (s *Server) putOrFinish(r *resource, old *version, obj object) *version {
	if grace := obj.GetDeletionGracePeriodSeconds(); grace != nil && *grace == 0 && len(obj.GetFinalizers()) == 0 {
		s.remove(r, old)
		s.releaseDependents(obj.GetUID(), false)
		return &version{obj: obj}
	}
	return s.putIfChanged(r, old, obj)
}

// keepSystemFields carries over the metadata that only the server writes.
func keepSystemFields(obj, old object) field.ErrorList {
	var problems field.ErrorList
	if uid := obj.GetUID(); uid != "" && uid != old.GetUID() {
		problems = append(problems, field.Invalid(metadataPath.Child("uid"), uid, "field is immutable"))
	}
	if old.GetDeletionTimestamp() != nil {
		problems = append(problems, validation.ValidateNoNewFinalizers(obj.GetFinalizers(), old.GetFinalizers(), metadataPath.Child("finalizers"))...)
	} else if obj.GetDeletionTimestamp() != nil {
		problems = append(problems, field.Invalid(metadataPath.Child("deletionTimestamp"), obj.GetDeletionTimestamp(), "field is immutable"))
	}
	obj.SetUID(old.GetUID())
	obj.SetResourceVersion(old.GetResourceVersion())
	obj.SetGeneration(old.GetGeneration())
	obj.SetCreationTimestamp(old.GetCreationTimestamp())
	obj.SetDeletionTimestamp(old.GetDeletionTimestamp())
	obj.SetDeletionGracePeriodSeconds(old.GetDeletionGracePeriodSeconds())
	return problems
}

func (s *Server) admit(at address, obj, old object, problems field.ErrorList) error {
	if pod, ok := obj.(*corev1.Pod); ok && at.subresource == "" {
		s.addDefaultTolerations(&pod.Spec)
	}
	// Simulated nodes register Ready, so they are spared this, as on envtest.
	if node, ok := obj.(*corev1.Node); ok && old == nil && !metav1.HasLabel(node.ObjectMeta, mark.RunLabel) {
		taintNew(node)
	}
	for key, value := range obj.GetLabels() {
		if !plainName(key) || !plainValue(value) {
			problems = append(problems, metavalidation.ValidateLabels(map[string]string{key: value}, metadataPath.Child("labels"))...)
		}
	}
	if annotations := obj.GetAnnotations(); len(annotations) > 0 {
		problems = append(problems, validation.ValidateAnnotations(annotations, metadataPath.Child("annotations"))...)
	}
	if at.resource.admit != nil {
		problems = slices.Concat(problems, at.resource.admit(obj, old, at.subresource))
	}
	if len(problems) > 0 {
		return invalid(at.resource, obj.GetName(), problems...)
	}
	return nil
}

func settleNamespace(at address, obj object) error {
	if got := obj.GetNamespace(); at.resource.namespaced && got != "" && got != at.namespace {
		return apierrors.NewBadRequest("the namespace of the provided object does not match the namespace sent on the request")
	}
	obj.SetNamespace(at.namespace)
	return nil
}

func conflict(at address, format string, args ...any) error {
	return apierrors.NewConflict(at.resource.groupResource(), at.name, fmt.Errorf(format, args...))
}

func invalid(r *resource, name string, problems ...*field.Error) error {
	return apierrors.NewInvalid(r.kind.GroupKind(), name, problems)
}
