package cluster

import (
	"context"
	"fmt"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

const (
	fenceMessage = "this Node is simulated by evictcheck, and runs no pods"
	fenceTimeout = 15 * time.Second
)

// raiseFence makes admission refuse to bind anyone else's pod to the run's Nodes. It returns once that is in force.
func (t *Target) raiseFence(ctx context.Context) error {
	own := prefix(t.info.RunID)
	meta := t.meta(own + "-fence")
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		FailurePolicy: new(admissionv1.Ignore), // It sees every binding in the cluster, and must never be what stops a real one.
		MatchConstraints: &admissionv1.MatchResources{
			NamespaceSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
				{Key: mark.RunLabel, Operator: metav1.LabelSelectorOpNotIn, Values: []string{t.info.RunID}},
			}},
			ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods/binding", "bindings"}},
			}}},
		},
		Validations: []admissionv1.Validation{{Expression: fmt.Sprintf("!object.target.name.startsWith(%q)", own+"-"), Message: fenceMessage}},
	}}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: meta.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}
	// A create that is cut off may still land, after the clean-up has looked for it.
	err := persist(context.WithoutCancel(ctx), func(ctx context.Context) error {
		admission := t.client.AdmissionregistrationV1()
		if _, err := admission.ValidatingAdmissionPolicies().Create(ctx, policy, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
		if _, err := admission.ValidatingAdmissionPolicyBindings().Create(ctx, binding, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
			return err
		}
		return nil
	})
	if err != nil {
		return err
	}

	// Admission sees a binding before anything looks for its pod.
	probe := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: own}, Target: corev1.ObjectReference{Kind: "Node", Name: own + "-0"}}
	for deadline := time.Now().Add(fenceTimeout); time.Now().Before(deadline); {
		err := persist(ctx, func(ctx context.Context) error {
			return t.client.CoreV1().Pods(corev1.NamespaceNodeLease).Bind(ctx, probe, dryRun())
		})
		if err != nil && strings.Contains(err.Error(), fenceMessage) {
			return nil
		}
		if err := sleep.For(ctx, queuePoll); err != nil {
			return err
		}
	}
	return fmt.Errorf("it was not in force after %s", fenceTimeout)
}

// fenced reports whether the run needs a fence, and may make one.
func (t *Target) fenced() bool {
	return t.options.needs(makesWorkload) && t.noPolicies == "" && t.limits.strays == ""
}

// mayStrayIn skips the scenarios whose Nodes have room for pods, unless the user has accepted the risk.
func (t *Target) mayStrayIn(why string) {
	if !t.options.accepts(hazardStrays) {
		t.limits.strays = why + "; --accept " + hazardStrays + " plays it all the same"
	}
}

func (t *Target) lacksFence(why string) {
	t.mayStrayIn("no admission policy can keep others' pods off this scenario's Nodes (" + why + ")")
}
