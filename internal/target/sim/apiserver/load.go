package apiserver

import (
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	coredefaults "k8s.io/kubernetes/pkg/apis/core/v1"
)

// Load stores an object as if it had long been there: with its status, and with no admission but
// the API's defaults. It gives the object a UID and keeps it, so the caller must not change it again.
func (s *Server) Load(loaded runtime.Object) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	kind := reflect.TypeOf(loaded).Elem().Name()
	i := slices.IndexFunc(resources, func(r *resource) bool { return r.kind.Kind == kind })
	if i < 0 {
		return fmt.Errorf("the simulated API server holds no %s", kind)
	}
	r, obj := resources[i], loaded.(object)
	if s.table(r).find(obj.GetNamespace(), obj.GetName()) != nil {
		return apierrors.NewAlreadyExists(r.groupResource(), obj.GetName())
	}
	if r.namespaced {
		s.assumeInstalled(obj.GetNamespace())
	}
	if pod, ok := obj.(*corev1.Pod); ok {
		coredefaults.SetDefaults_Pod(pod)
		coredefaults.SetDefaults_PodSpec(&pod.Spec)
	} else {
		workloadDefaults().Default(obj)
	}
	s.stampNew(obj)
	obj.SetGeneration(1)
	s.put(r, nil, obj)
	return nil
}

// Writes counts the changes so far.
func (s *Server) Writes() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.revision
}
