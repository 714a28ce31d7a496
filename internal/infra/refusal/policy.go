package refusal

import (
	"context"
	"errors"
	"fmt"
	"maps"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/evictcheck/evictcheck/internal/infra/apiretry"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
)

// PolicyMinor is the first minor release of Kubernetes that InstallPolicy works on.
const PolicyMinor = 30

// allowed lets a kubelet finish a deletion that has begun.
const allowed = `request.operation == "CREATE" ? request.kind.kind == "Pod" && object.metadata.name != %q :
	has(oldObject.metadata.deletionTimestamp) || request.userInfo.username == %q && has(request.options.orphanDependents)`

// InstallPolicy installs the rule as a ValidatingAdmissionPolicy and its binding,
// which carry mark.RunLabel and labels. The client's [OwnDelete] is exempt. The
// API server takes about a second to load a policy, so install it early.
func InstallPolicy(ctx context.Context, client kubernetes.Interface, runID string, labels map[string]string) (*Rule, error) {
	var self *authenticationv1.SelfSubjectReview
	err := apiretry.Do(ctx, func() (err error) {
		self, err = client.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("asking the API server who the harness is: %w", err)
	}

	meta := metav1.ObjectMeta{Name: ruleName(runID), Labels: map[string]string{}}
	maps.Copy(meta.Labels, labels)
	meta.Labels[mark.RunLabel] = runID
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{
			NamespaceSelector: selector(runID),
			ResourceRules:     []admissionv1.NamedRuleWithOperations{{RuleWithOperations: operations()}},
		},
		Validations: []admissionv1.Validation{{
			Expression: fmt.Sprintf(allowed, probeName, self.Status.UserInfo.Username),
			Message:    message,
			Reason:     new(metav1.StatusReasonForbidden),
		}},
	}}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName:        meta.Name,
		ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}

	policies := client.AdmissionregistrationV1().ValidatingAdmissionPolicies()
	bindings := client.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings()
	rule := &Rule{remove: func(ctx context.Context) error {
		return errors.Join(
			apiretry.Delete(ctx, func() error { return bindings.Delete(ctx, meta.Name, metav1.DeleteOptions{}) }),
			apiretry.Delete(ctx, func() error { return policies.Delete(ctx, meta.Name, metav1.DeleteOptions{}) }))
	}}
	err = apiretry.Do(ctx, func() error {
		// The name holds the run's id, so what exists already is from an earlier try.
		if _, err := policies.Create(ctx, policy, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
		if _, err := bindings.Create(ctx, binding, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
			return err
		}
		return nil
	})
	if err != nil {
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), confirmTimeout)
		defer cancel()
		_ = rule.Remove(cleanup) // Whatever stopped the install usually stops this too, and says more.
		return nil, fmt.Errorf("installing the admission policy that refuses deletes: %w", err)
	}
	return rule, nil
}
