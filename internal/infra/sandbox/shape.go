package sandbox

import (
	"context"
	"slices"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"

	"github.com/evictcheck/evictcheck/internal/infra/apiretry"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/infra/refusal"
)

// AddBudget implements target.Sandbox.
func (s *Sandbox) AddBudget(ctx context.Context, budget *policyv1.PodDisruptionBudget) error {
	budgets := s.factory.options.Client.PolicyV1().PodDisruptionBudgets(s.namespace)
	s.factory.label(&budget.ObjectMeta)
	created, err := budgets.Create(ctx, budget, metav1.CreateOptions{})
	if err != nil || !s.factory.options.Bare {
		return ignoreAlreadyExists(err)
	}
	s.hasBudgets.Store(true)
	created.Status = budget.Status // A bare cluster has no disruption controller to work it out.
	_, err = budgets.UpdateStatus(ctx, created, metav1.UpdateOptions{})
	return err
}

// AddPriorityClass implements target.Sandbox. Sandboxes share a class, which lasts as long as the control plane.
func (s *Sandbox) AddPriorityClass(ctx context.Context, class *schedulingv1.PriorityClass) error {
	client := s.factory.options.Client
	if _, err := client.SchedulingV1().PriorityClasses().Create(ctx, class, metav1.CreateOptions{}); ignoreAlreadyExists(err) != nil {
		return err
	}
	// Admission reads classes from a cache, and forbids a pod whose class has yet to get there.
	probe := s.probePod()
	probe.Spec.PriorityClassName = class.Name
	return retry.OnError(wait.Backoff{Duration: 50 * time.Millisecond, Steps: 100}, apierrors.IsForbidden, func() error {
		_, err := client.CoreV1().Pods(s.namespace).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	})
}

func ignoreAlreadyExists(err error) error {
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// RemovePods removes the selected pods at once. It takes off the finalizers that no
// controller would: those with [mark.InertPrefix], or on a bare cluster all.
func RemovePods(ctx context.Context, pods typedcorev1.PodInterface, selector string, bare bool) error {
	selected := metav1.ListOptions{LabelSelector: selector}
	return apiretry.Delete(ctx, func() error {
		if err := pods.DeleteCollection(ctx, refusal.OwnDelete(), selected); err != nil {
			return err
		}
		held, err := pods.List(ctx, selected)
		if err != nil {
			return err
		}
		for _, pod := range held.Items {
			before := len(pod.Finalizers)
			pod.Finalizers = slices.DeleteFunc(pod.Finalizers, func(name string) bool { return bare || mark.Inert(name) })
			if len(pod.Finalizers) == before {
				continue
			}
			if _, err := pods.Update(ctx, &pod, metav1.UpdateOptions{}); err != nil && !apierrors.IsNotFound(err) {
				return err
			}
		}
		return nil
	})
}
