package cluster

import (
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// follows reports whether a DaemonSet with that template makes a pod for the Node.
func follows(spec corev1.PodSpec, node *corev1.Node) bool {
	if spec.NodeName != "" || !labels.SelectorFromSet(spec.NodeSelector).Matches(labels.Set(node.Labels)) {
		return false
	}
	for _, taint := range node.Spec.Taints {
		if !slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(logr.Discard(), &taint, false) }) {
			return false
		}
	}
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return true
	}
	required := spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	return required == nil || slices.ContainsFunc(required.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		return len(term.MatchExpressions)+len(term.MatchFields) > 0 &&
			meets(node.Labels, term.MatchExpressions) && meets(map[string]string{metav1.ObjectNameField: node.Name}, term.MatchFields)
	})
}

func meets(values map[string]string, requirements []corev1.NodeSelectorRequirement) bool {
	for _, r := range requirements {
		value, has := values[r.Key]
		met := has // Right for Exists, and errs towards a warning for Gt and Lt.
		switch r.Operator {
		case corev1.NodeSelectorOpIn:
			met = has && slices.Contains(r.Values, value)
		case corev1.NodeSelectorOpNotIn:
			met = !has || !slices.Contains(r.Values, value)
		case corev1.NodeSelectorOpDoesNotExist:
			met = !has
		}
		if !met {
			return false
		}
	}
	return true
}
