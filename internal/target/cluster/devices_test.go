package cluster_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/infra/device"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// The stranger's device has the same name and pool as the scenarios', and only another driver.
func TestDevicesLeaveAStrangersAlone(t *testing.T) {
	takesMinutes(t)
	l, ctx := startLive(t, false), t.Context()
	if reason := l.Unsupported(scenario.SetTaintRule{}); reason != "" {
		t.Skip(reason)
	}
	api, pods, gpu := l.admin.ResourceV1(), l.admin.CoreV1().Pods(shop), []string{scenario.DefaultDevice}
	stranger := device.Driver{Client: api, Namespace: shop, Devices: gpu}
	pod, err := pods.Create(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "training"}, Spec: corev1.PodSpec{
		NodeName: "real-0", Containers: []corev1.Container{{Name: "c", Image: "c"}},
		ResourceClaims: []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimName: new("gpu")}},
	}}, metav1.CreateOptions{})
	must(t, err)
	must(t, stranger.Claim(ctx, scenario.AllocateClaim{Name: "gpu", Devices: gpu}))
	must(t, stranger.Allocate(ctx, "gpu", gpu))
	must(t, stranger.Reserve(ctx, "gpu", pod))

	evictcheck(t, "run", "--kubeconfig", l.kubeconfig, "device-rule-deleted", "device-untolerated", "device-allocated-by-scheduler").ends(0, "3 passed")

	if pod, err = pods.Get(ctx, pod.Name, metav1.GetOptions{}); err != nil || pod.DeletionTimestamp != nil {
		t.Errorf("the stranger's pod was evicted: %v", err)
	}
	l.wantNothingLeft(t)
	published, err := api.ResourceSlices().List(ctx, metav1.ListOptions{})
	must(t, err)
	rules, err := api.DeviceTaintRules().List(ctx, metav1.ListOptions{})
	must(t, err)
	classes, err := api.DeviceClasses().List(ctx, metav1.ListOptions{})
	must(t, err)
	if len(published.Items)+len(rules.Items)+len(classes.Items) > 0 {
		t.Errorf("left behind: %v %v %v", published.Items, rules.Items, classes.Items)
	}
}
