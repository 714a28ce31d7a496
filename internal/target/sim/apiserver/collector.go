package apiserver

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// This file plays the garbage collector. It acts at once, in writes of its own, and expects the server to be locked.

func isCollectorsFinalizer(name string) bool {
	return name == metav1.FinalizerOrphanDependents || name == metav1.FinalizerDeleteDependents
}

// finalizersAfter returns an object's finalizers once a delete with these options has asked for the collector.
func finalizersAfter(obj object, options *metav1.DeleteOptions) []string {
	policy := options.PropagationPolicy
	if orphan := options.OrphanDependents; orphan != nil { //nolint:staticcheck // The real server still obeys it.
		if policy = new(metav1.DeletePropagationBackground); *orphan {
			*policy = metav1.DeletePropagationOrphan
		}
	}
	if policy == nil {
		return obj.GetFinalizers()
	}
	finalizers := slices.DeleteFunc(slices.Clone(obj.GetFinalizers()), isCollectorsFinalizer)
	switch *policy {
	case metav1.DeletePropagationOrphan:
		return append(finalizers, metav1.FinalizerOrphanDependents)
	case metav1.DeletePropagationForeground:
		return append(finalizers, metav1.FinalizerDeleteDependents)
	default:
		return finalizers
	}
}

// collect does what the collector's finalizer on an object that is being deleted asks, and takes it off.
func (s *Server) collect(at address, deleting object) {
	if !slices.ContainsFunc(deleting.GetFinalizers(), isCollectorsFinalizer) {
		return
	}
	s.releaseDependents(deleting.GetUID(), slices.Contains(deleting.GetFinalizers(), metav1.FinalizerOrphanDependents))
	if v := s.table(at.resource).find(at.namespace, at.name); v != nil { // It may have been its dependent's dependent.
		obj := shallowCopy(v.obj)
		obj.SetFinalizers(slices.DeleteFunc(slices.Clone(obj.GetFinalizers()), isCollectorsFinalizer))
		s.putOrFinish(at.resource, v, obj)
	}
}

// releaseDependents deletes what owner alone owns, unless it is to be orphaned, and takes its name off the rest.
func (s *Server) releaseDependents(owner types.UID, orphan bool) {
	if !s.owners[owner] {
		return
	}
	delete(s.owners, owner)
	for _, r := range s.resources {
		for _, listed := range s.table(r).sorted(filter{}) {
			at := address{resource: r, namespace: listed.obj.GetNamespace(), name: listed.obj.GetName()}
			if v := s.table(r).find(at.namespace, at.name); v != nil { // An earlier one may have taken it along.
				s.release(at, v, owner, orphan)
			}
		}
	}
}

func (s *Server) release(at address, v *version, owner types.UID, orphan bool) {
	owners := v.obj.GetOwnerReferences()
	others := slices.DeleteFunc(slices.Clone(owners), func(o metav1.OwnerReference) bool { return o.UID == owner })
	switch {
	case len(others) == len(owners):
	case orphan || len(others) > 0:
		obj := shallowCopy(v.obj)
		obj.SetOwnerReferences(others)
		s.put(at.resource, v, obj)
	default:
		_, _ = s.delete(at, &metav1.DeleteOptions{}) // It exists, and there is no precondition.
	}
}
