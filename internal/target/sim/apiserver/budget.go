package apiserver

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// checkBudgets refuses the eviction of a pod that a budget protects.
func (s *Server) checkBudgets(pod *corev1.Pod) error {
	if pod.DeletionTimestamp != nil || (pod.Status.Phase != corev1.PodRunning && pod.Status.Phase != corev1.PodUnknown) {
		return nil
	}
	ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	for _, v := range s.table(budgets).objects[pod.Namespace] {
		budget := v.obj.(*policyv1.PodDisruptionBudget)
		// A pod that is not ready counts for nothing, so it may go while the budget is met.
		met := budget.Status.CurrentHealthy >= budget.Status.DesiredHealthy
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		if err != nil || !selector.Matches(labels.Set(pod.Labels)) || (!ready && met) {
			continue
		}
		refusal := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 0)
		refusal.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause, Message: "the budget " + budget.Name + " allows no disruption"}}
		return refusal
	}
	return nil
}
