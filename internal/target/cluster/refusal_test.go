package cluster_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/cluster"
)

// testRefusalHoldsForTheSameUser is a controller on its author's laptop, with the kubeconfig that the harness has.
func (l *live) testRefusalHoldsForTheSameUser(t *testing.T) {
	ctx := t.Context()
	run, err := cluster.Start(ctx, cluster.Options{Config: l.config, Scenarios: []scenario.Scenario{{Steps: []scenario.Step{{Action: scenario.APIFault{}}}}}})
	must(t, err)
	defer func() { must(t, run.Close(ctx)) }()
	box, err := run.Open(ctx, 1)
	must(t, err)
	pods := run.Client().CoreV1().Pods(box.Namespace())
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: corev1.PodSpec{NodeName: box.Nodes()[0]}}
	box.Shape(&pod.ObjectMeta, &pod.Spec)
	_, err = pods.Create(ctx, pod, metav1.CreateOptions{})
	must(t, err)
	must(t, box.RefuseDeletes(ctx, true))

	for name, options := range map[string]metav1.DeleteOptions{"graceful": {}, "forced": *metav1.NewDeleteOptions(0)} {
		if err := pods.Delete(ctx, pod.Name, options); !apierrors.IsForbidden(err) {
			t.Errorf("a %s delete got %v", name, err)
		}
	}
	must(t, box.Close(ctx))
	if _, err := pods.Get(ctx, pod.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("the harness could not remove its own pod: %v", err)
	}
}
