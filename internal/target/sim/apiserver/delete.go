package apiserver

import (
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// delete starts or finishes an object's deletion, and returns its last state.
func (s *Server) delete(at address, options *metav1.DeleteOptions) (*version, error) {
	v, err := s.lookUp(at.resource, at.namespace, at.name)
	if err != nil {
		return nil, err
	}
	if problems := metavalidation.ValidateDeleteOptions(options); len(problems) > 0 {
		return nil, apierrors.NewInvalid(schema.GroupKind{Group: metav1.GroupName, Kind: "DeleteOptions"}, "", problems)
	}
	if err := checkPreconditions(at, v.obj, options.Preconditions); err != nil {
		return nil, err
	}
	grace, finalizers := gracePeriod(v.obj, options.GracePeriodSeconds), finalizersAfter(v.obj, options)
	began := now().Time
	current := v.obj.GetDeletionGracePeriodSeconds()
	if current != nil {
		if *current > 0 && grace >= *current {
			return v, nil
		}
		grace, began = min(grace, *current), v.obj.GetDeletionTimestamp().Add(-time.Duration(*current)*time.Second)
	}
	// A pod is marked before it goes, even with no grace, so a watch sees two events.
	if (at.resource == pods || len(finalizers) > 0) && (current == nil || grace < *current || !slices.Equal(finalizers, v.obj.GetFinalizers())) {
		obj := shallowCopy(v.obj)
		obj.SetFinalizers(finalizers)
		deadline := metav1.NewTime(began.Add(time.Duration(grace) * time.Second))
		if earliest := now(); deadline.Before(&earliest) {
			deadline = earliest
		}
		obj.SetDeletionTimestamp(&deadline)
		obj.SetDeletionGracePeriodSeconds(&grace)
		if current == nil && obj.GetGeneration() > 0 {
			obj.SetGeneration(obj.GetGeneration() + 1)
		}
		v = s.put(at.resource, v, obj)
	}
	if grace > 0 || len(finalizers) > 0 {
		s.collect(at, v.obj)
		return v, nil
	}
	v = s.remove(at.resource, v)
	s.releaseDependents(v.obj.GetUID(), false)
	return v, nil
}

func gracePeriod(obj object, requested *int64) int64 {
	pod, isPod := obj.(*corev1.Pod)
	if !isPod {
		return 0
	}
	grace := pod.DeletionGracePeriodSeconds
	if grace == nil {
		if pod.Spec.NodeName == "" || pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded {
			return 0
		}
		grace = pod.Spec.TerminationGracePeriodSeconds
	}
	if requested != nil {
		grace = requested
	}
	if *grace < 0 {
		return 1
	}
	return *grace
}

func checkPreconditions(at address, obj object, want *metav1.Preconditions) error {
	switch {
	case want == nil:
	case want.UID != nil && *want.UID != obj.GetUID():
		return conflict(at, "the UID in the precondition (%s) does not match the UID in record (%s)", *want.UID, obj.GetUID())
	case want.ResourceVersion != nil && *want.ResourceVersion != obj.GetResourceVersion():
		return conflict(at, "the ResourceVersion in the precondition (%s) does not match the ResourceVersion in record (%s)",
			*want.ResourceVersion, obj.GetResourceVersion())
	}
	return nil
}

// checkRefusal plays the admission policy that an apiFault step installs.
func (s *Server) checkRefusal(at address) error {
	if at.resource != pods || !s.refusing[at.namespace] || s.table(pods).find(at.namespace, at.name) == nil {
		return nil
	}
	return apierrors.NewForbidden(pods.groupResource(), at.name, errors.New("the scenario is refusing deletes"))
}

// evict is the eviction subresource.
func (s *Server) evict(at address, options *metav1.DeleteOptions) error {
	old, err := s.lookUp(pods, at.namespace, at.name)
	if err != nil {
		return err
	}
	if err := checkPreconditions(at, old.obj, options.Preconditions); err != nil {
		return err
	}
	pod := shallowCopy(old.obj).(*corev1.Pod)
	if err := s.checkBudgets(pod); err != nil {
		return err
	}
	setCondition(pod, corev1.PodCondition{
		Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue,
		Reason: "EvictionByEvictionAPI", Message: "Eviction API: evicting",
	})
	s.putIfChanged(pods, old, pod)
	checked := *options
	checked.Preconditions = nil
	_, err = s.delete(at, &checked)
	return err
}
