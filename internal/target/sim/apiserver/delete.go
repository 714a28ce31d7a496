package apiserver

import (
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// delete starts or finishes an object's deletion, and returns its last state.
func (s *Server) delete(at address, options *metav1.DeleteOptions) (*version, error) {
	v, err := s.lookUp(at.resource, at.namespace, at.name)
	if err != nil {
		return nil, err
	}
	if err := checkPreconditions(at, v.obj, options.Preconditions); err != nil {
		return nil, err
	}
	grace := gracePeriod(v.obj, options.GracePeriodSeconds)
	finalizers := len(v.obj.GetFinalizers()) > 0
	began := now().Time
	current := v.obj.GetDeletionGracePeriodSeconds()
	if current != nil {
		began = v.obj.GetDeletionTimestamp().Add(-time.Duration(*current) * time.Second)
	}
	// A pod is marked before it goes, even with no grace, so a watch sees two events.
	if (at.resource == pods || finalizers) && (current == nil || grace < *current) {
		obj := shallowCopy(v.obj)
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
	if grace > 0 || finalizers {
		return v, nil
	}
	return s.remove(at.resource, v), nil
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

// evict is the eviction subresource in a cluster with no disruption budgets.
func (s *Server) evict(at address, options *metav1.DeleteOptions) error {
	old, err := s.lookUp(pods, at.namespace, at.name)
	if err != nil {
		return err
	}
	if err := checkPreconditions(at, old.obj, options.Preconditions); err != nil {
		return err
	}
	pod := shallowCopy(old.obj).(*corev1.Pod)
	setCondition(pod, corev1.PodCondition{
		Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue,
		Reason: "EvictionByEvictionAPI", Message: "Eviction API: evicting",
	})
	s.putIfChanged(pods, old, pod)
	_, err = s.delete(at, &metav1.DeleteOptions{GracePeriodSeconds: options.GracePeriodSeconds})
	return err
}
