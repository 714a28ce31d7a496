// Package refusal makes an API server refuse to delete or evict the pods of
// chosen namespaces, except by the harness's [OwnDelete].
//
// A target installs one [Rule] for its run. [Set] then switches it for a
// namespace by a label, so the pods are never written to.
package refusal

import (
	"context"
	"fmt"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/evictcheck/evictcheck/internal/infra/apiretry"
	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

const (
	// label holds the run's id on a namespace whose pods may not be deleted.
	label   = "evictcheck.io/refuse-deletes"
	message = "evictcheck refuses to delete this pod for now"
	// probeName is a pod whose creation the rule also refuses, even to the harness.
	// A dry run of it shows whether the rule is in force; a dry-run delete would need a pod to exist.
	probeName      = "evictcheck-refusal-probe"
	confirmTimeout = 15 * time.Second
)

// OwnDelete removes a pod at once, whatever the rule. A subject may run as the harness's user, and may allow
// no grace either. So the harness signs with a field that means nothing for a pod, and was deprecated in 1.7.
func OwnDelete() metav1.DeleteOptions {
	return metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), OrphanDependents: new(false)}
}

// Rule is an installed admission rule.
type Rule struct {
	remove func(context.Context) error
}

// Remove takes the rule out of the cluster.
func (r *Rule) Remove(ctx context.Context) error { return r.remove(ctx) }

// Set starts or stops the refusal in probe's namespace, and returns once
// admission follows it. The probe is any pod that the namespace would accept; it is never stored.
func Set(ctx context.Context, client kubernetes.Interface, runID string, probe *corev1.Pod, refuse bool) error {
	value := "null"
	if refuse {
		value = fmt.Sprintf("%q", runID)
	}
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%s}}}`, label, value)
	err := apiretry.Do(ctx, func() error {
		_, err := client.CoreV1().Namespaces().Patch(ctx, probe.Namespace, types.MergePatchType, patch, metav1.PatchOptions{})
		return err
	})
	if err != nil {
		return fmt.Errorf("labelling namespace %s: %w", probe.Namespace, err)
	}

	probe = probe.DeepCopy()
	probe.Name = probeName
	deadline := time.Now().Add(confirmTimeout)
	for pause := 5 * time.Millisecond; time.Now().Before(deadline); pause = min(2*pause, 200*time.Millisecond) {
		err := apiretry.Do(ctx, func() error {
			_, err := client.CoreV1().Pods(probe.Namespace).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			return err
		})
		refused := err != nil && strings.Contains(err.Error(), message)
		if err != nil && !refused {
			return fmt.Errorf("checking the refusal of deletes in %s: %w", probe.Namespace, err)
		}
		if refused == refuse {
			return nil
		}
		if err := sleep.For(ctx, pause); err != nil {
			return err
		}
	}
	return fmt.Errorf("admission did not follow the label %s on %s within %s", label, probe.Namespace, confirmTimeout)
}

// ruleName is the name of a run's rule in the API.
func ruleName(runID string) string { return "evictcheck-" + runID }

func selector(runID string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{label: runID}}
}

func operations() admissionv1.RuleWithOperations {
	return admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Delete},
		Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods", "pods/eviction"}},
	}
}
