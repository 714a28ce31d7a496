package cluster_test

import (
	"context"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/cluster"
)

// testFence plays the scheduler for a pod that appears in mid-run.
func (l *live) testFence(t *testing.T) {
	ctx := t.Context()
	run, err := cluster.Start(ctx, cluster.Options{Config: l.config, Scenarios: []scenario.Scenario{{Steps: []scenario.Step{{Action: scenario.CreateDaemonSet{}}}}}})
	must(t, err)
	defer func() { must(t, run.Close(ctx)) }()
	pods := l.admin.CoreV1().Pods(shop)
	_, err = pods.Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "stranger"},
		Spec:       corev1.PodSpec{SchedulerName: "none", Containers: []corev1.Container{{Name: "c", Image: "c"}}},
	}, metav1.CreateOptions{})
	must(t, err)
	box, err := run.Open(ctx, 1)
	must(t, err)
	bind := func(node string) error {
		return pods.Bind(ctx, &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: "stranger"}, Target: corev1.ObjectReference{Name: node}}, metav1.CreateOptions{})
	}
	if err := bind(box.Nodes()[0]); err == nil || !strings.Contains(err.Error(), "simulated by evictcheck") {
		t.Errorf("binding it to a simulated Node: %v", err)
	}
	must(t, bind("real-0"))
}

func (l *live) testVanishingNodes(t *testing.T) {
	nodes := l.admin.CoreV1().Nodes()
	watch, err := nodes.Watch(t.Context(), metav1.ListOptions{LabelSelector: "virtual"})
	must(t, err)
	defer watch.Stop()
	go func() {
		for event := range watch.ResultChan() {
			if node, ok := event.Object.(*corev1.Node); ok {
				_ = nodes.Delete(context.Background(), node.Name, metav1.DeleteOptions{}) // Its deletion is an event too.
			}
		}
	}()
	evictcheck(t, "run", "--kubeconfig", l.kubeconfig, "--label", "virtual=yes", "untolerated-taint").ends(3, "as a vcluster does")
}

// testHazards changes the cluster for every run, so it goes last and alone.
func (l *live) testHazards(t *testing.T) {
	l.apply(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: cluster-autoscaler-status, namespace: shop}}
---
{apiVersion: v1, kind: Service, spec: {ports: [{port: 80}]}, metadata: {name: web, namespace: shop, annotations: {service.kubernetes.io/topology-mode: Auto}}}
---
{apiVersion: v1, kind: Node, spec: {podCIDR: 10.0.0.0/24}, metadata: {name: evictcheck-dead-1-1, labels: {`+mark.RunLabel+`: dead}}}`)
	run := func(args ...string) *program {
		return evictcheck(t, append([]string{"run", "--kubeconfig", l.kubeconfig, "untolerated-taint"}, args...)...)
	}
	run("--dry-run").ends(0, "It would refuse", "shop/web", "pod-cidrs")
	run("--accept", "autoscaler").ends(3, "Removed what run dead left", "add --accept topology-routing\n", "shop/web")
	run("--accept", "autoscaler,topology-routing", "--slack", "20s").ends(0, "Accepted autoscaler")
}
