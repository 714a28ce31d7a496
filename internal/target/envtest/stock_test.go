package envtest

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/infra/refusal"
	"github.com/evictcheck/evictcheck/internal/target"
)

func TestStockWithASubjectThatEvictsNothing(t *testing.T) {
	prepared := make(chan error, 1)
	on := start(t, Options{
		Stock: true,
		Prepare: func(ctx context.Context, admin *rest.Config) error {
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "prepared"}}
			_, err := kubernetes.NewForConfigOrDie(admin).CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
			return err
		},
		Subject: target.Evictor{Name: "idle", Run: func(ctx context.Context, config *rest.Config) error {
			_, err := kubernetes.NewForConfigOrDie(config).CoreV1().Namespaces().Get(ctx, "prepared", metav1.GetOptions{})
			prepared <- err
			return idle(ctx, config)
		}},
	})
	check(t, <-prepared)
	b := open(t, on, 1)
	if taints := b.node().Spec.Taints; len(taints) > 0 {
		t.Errorf("a fresh node has taints: %v", taints)
	}
	b.runPod("web")
	if account := b.pod("web").Spec.ServiceAccountName; account != "default" {
		t.Errorf("the pod's service account is %q", account)
	}

	t.Run("deletes are refused in one sandbox, to all but the harness", func(t *testing.T) { testRefusal(t, on) })

	b.taint("drain")
	check(t, on.RestartAPIServer(t.Context()))
	b.createPod("after", corev1.Toleration{Operator: corev1.TolerationOpExists})
	eventually(t, "the kubelet works after the restart", func() bool { return b.pod("after").Status.Phase == corev1.PodRunning })
	if b.pod("web").DeletionTimestamp != nil {
		t.Error("Kubernetes evicted a pod although the subject replaces its taint eviction")
	}
	check(t, on.Err())
}

// testRefusal needs a long grace period, since node lifecycle writes to the pods of a node whose heartbeat is late.
func testRefusal(t *testing.T, on *Target) {
	config, _, err := on.AddUser("evictor", administrators)
	check(t, err)
	other := kubernetes.NewForConfigOrDie(config).CoreV1()
	b, neighbour := open(t, on, 1), open(t, on, 1)
	b.runPod("web")
	b.runPod("own")
	neighbour.runPod("web")
	version := b.pod("web").ResourceVersion

	check(t, b.RefuseDeletes(t.Context(), true))
	refused := func(what string, err error) {
		t.Helper()
		if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "evictcheck refuses") {
			t.Errorf("%s: got %v, want the refusal", what, err)
		}
	}
	refused("delete", other.Pods(b.Namespace()).Delete(t.Context(), "web", metav1.DeleteOptions{}))
	// Every release takes the older form of an eviction.
	eviction := fmt.Appendf(nil, `{"apiVersion":"policy/v1beta1","kind":"Eviction","metadata":{"name":"web","namespace":%q}}`, b.Namespace())
	refused("eviction", other.RESTClient().Post().Namespace(b.Namespace()).Resource("pods").Name("web").SubResource("eviction").
		SetHeader("Content-Type", "application/json").Body(eviction).Do(t.Context()).Error())
	check(t, other.Pods(neighbour.Namespace()).Delete(t.Context(), "web", metav1.DeleteOptions{}))
	check(t, on.Client().CoreV1().Pods(b.Namespace()).Delete(t.Context(), "own", refusal.OwnDelete()))
	b.createPod("new")

	check(t, b.RefuseDeletes(t.Context(), false))
	if b.pod("web").ResourceVersion != version {
		t.Error("the refusal wrote to a pod")
	}
	check(t, other.Pods(b.Namespace()).Delete(t.Context(), "web", metav1.DeleteOptions{}))
}
