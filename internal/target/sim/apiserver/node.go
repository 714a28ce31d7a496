package apiserver

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var (
	effects    = []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	taintsPath = specPath.Child("taints")
)

func admitNode(obj, previous object, subresource string) field.ErrorList {
	node := obj.(*corev1.Node)
	old, _ := previous.(*corev1.Node)
	switch {
	case subresource == "status":
		node.Spec = old.Spec
		return nil
	case old != nil:
		node.Status = old.Status
	}

	var problems field.ErrorList
	for i, taint := range node.Spec.Taints {
		path := item{taintsPath, i}
		problems = append(problems, validateKeyValue(taint.Key, taint.Value, path)...)
		if taint.Key == "" {
			problems = append(problems, field.Required(path.child("key"), ""))
		}
		if !slices.Contains(effects, taint.Effect) {
			problems = append(problems, field.NotSupported(path.child("effect"), taint.Effect, effects))
		}
		if hasTaint(node.Spec.Taints[:i], taint) {
			problems = append(problems, field.Duplicate(taintsPath.Index(i), taint.ToString()))
		}
		// Encoding drops the fraction, but the harness's own client encodes nothing.
		if taint.TimeAdded != nil {
			node.Spec.Taints[i].TimeAdded = new(metav1.NewTime(taint.TimeAdded.Truncate(time.Second)))
		}
	}
	return problems
}

// taintNew is the admission plugin TaintNodesByCondition.
func taintNew(node *corev1.Node) {
	if notReady := (corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}); !hasTaint(node.Spec.Taints, notReady) {
		node.Spec.Taints = append(node.Spec.Taints, notReady)
	}
}

func hasTaint(taints []corev1.Taint, want corev1.Taint) bool {
	return slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.MatchTaint(&want) })
}
