package envtest

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
)

// awaitScheduling returns once a Deployment has a pod and the scheduler has tried it.
// The controller manager and the scheduler have no port to ask, and this proves more.
func (t *Target) awaitScheduling(ctx context.Context) error {
	box, err := t.sandboxes.Open(ctx, 0)
	if err != nil {
		return err
	}
	labels := map[string]string{"app": "startup"}
	deployment := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "startup"},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				// No node fits, so that neither the subject nor its guard has a say.
				Spec: corev1.PodSpec{NodeSelector: map[string]string{mark.NodeLabel: "none"}},
			},
		},
	}
	box.Shape(&deployment.ObjectMeta, nil)
	box.Shape(&deployment.Spec.Template.ObjectMeta, &deployment.Spec.Template.Spec)
	if _, err := t.client.AppsV1().Deployments(box.Namespace()).Create(ctx, deployment, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("creating a first Deployment: %w", err)
	}

	awaited := managerName
	err = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, startTimeout, false, func(ctx context.Context) (bool, error) {
		pods, err := t.client.CoreV1().Pods(box.Namespace()).List(ctx, metav1.ListOptions{})
		if err != nil || len(pods.Items) == 0 {
			return false, err
		}
		awaited = schedulerName
		return len(pods.Items[0].Status.Conditions) > 0, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for %s to work: %w", awaited, err)
	}
	return box.Close(ctx)
}
