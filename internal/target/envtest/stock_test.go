package envtest

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

func TestStockWithARestrictedSubject(t *testing.T) {
	clients := make(chan kubernetes.Interface, 1)
	on := start(t, Options{
		Stock: true,
		Subject: Subject{Name: "viewer", User: "viewer", Run: func(ctx context.Context, config *rest.Config) error {
			clients <- kubernetes.NewForConfigOrDie(config)
			return idle(ctx, config)
		}},
		Prepare: func(ctx context.Context, admin *rest.Config) error {
			rbac, meta := kubernetes.NewForConfigOrDie(admin).RbacV1(), metav1.ObjectMeta{Name: "viewer"}
			if _, err := rbac.ClusterRoles().Create(ctx, &rbacv1.ClusterRole{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{
				{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"get"}},
			}}, metav1.CreateOptions{}); err != nil {
				return err
			}
			_, err := rbac.ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
				ObjectMeta: meta,
				RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "viewer"},
				Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "viewer"}},
			}, metav1.CreateOptions{})
			return err
		},
	})
	b := open(t, on, 1)
	if taints := b.node().Spec.Taints; len(taints) > 0 {
		t.Errorf("a fresh node has taints: %v", taints)
	}
	b.runPod("web")
	if account := b.pod("web").Spec.ServiceAccountName; account != "default" {
		t.Errorf("the pod's service account is %q", account)
	}

	pods := (<-clients).CoreV1().Pods(b.Namespace())
	_, err := pods.Get(t.Context(), "web", metav1.GetOptions{})
	check(t, err)
	if err := pods.Delete(t.Context(), "web", metav1.DeleteOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("a delete beyond the subject's rights gave %v", err)
	}

	b.taint("drain")
	check(t, on.RestartAPIServer(t.Context()))
	b.createPod("after", corev1.Toleration{Operator: corev1.TolerationOpExists})
	eventually(t, "the kubelet works after the restart", func() bool { return b.pod("after").Status.Phase == corev1.PodRunning })
	if b.pod("web").DeletionTimestamp != nil {
		t.Error("Kubernetes evicted a pod although the subject replaces its taint eviction")
	}
	check(t, on.Err())
}
