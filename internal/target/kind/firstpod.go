package kind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// pauseUser is named since pods may not run as root, and an image need not name another user.
const pauseUser = 65535

// shapePods spares pods the pod network, which is how a worker is made NotReady. They
// take the pause image that the worker has, so that nothing is pulled.
func shapePods(worker *corev1.Node) func(*metav1.ObjectMeta, *corev1.PodSpec) {
	present := ""
	for _, image := range worker.Status.Images {
		for _, name := range image.Names {
			if strings.Contains(name, "/pause:") {
				present = name
			}
		}
	}
	return func(_ *metav1.ObjectMeta, spec *corev1.PodSpec) {
		if spec != nil {
			spec.HostNetwork, spec.SecurityContext.RunAsUser = true, new(int64(pauseUser))
			spec.Containers[0].Image = cmp.Or(present, spec.Containers[0].Image)
		}
	}
}

// tryPod starts one pod. Most scenarios would pass with pods that never run, and prove less than they claim.
func (t *Target) tryPod(ctx context.Context) error {
	box, err := t.workers.open(ctx, 1)
	if err != nil {
		return err
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: box.Namespace(), Name: "first"}, Spec: corev1.PodSpec{NodeName: box.Nodes()[0]}}
	box.Shape(&pod.ObjectMeta, &pod.Spec)
	return errors.Join(runPod(ctx, t.client, pod), box.Close(ctx))
}

func runPod(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod) error {
	pods := client.CoreV1().Pods(pod.Namespace)
	if _, err := pods.Create(ctx, pod, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("creating a first pod: %w", err)
	}
	var running bool
	var why string
	err := await(ctx, "a first pod to run", func(ctx context.Context) (bool, error) {
		now, err := pods.Get(ctx, pod.Name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		why = strings.TrimSpace(now.Status.Reason + " " + now.Status.Message)
		hopeless := now.Status.Phase == corev1.PodFailed
		for _, c := range now.Status.ContainerStatuses {
			// Without a message it is only ContainerCreating.
			if running = c.State.Running != nil; c.State.Waiting != nil && c.State.Waiting.Message != "" {
				why, hopeless = c.State.Waiting.Reason+": "+c.State.Waiting.Message, c.State.Waiting.Reason == "CreateContainerConfigError"
			}
		}
		return running || hopeless, nil
	})
	if running || ctx.Err() != nil {
		return err
	}
	if why == "" {
		why = lastWarning(ctx, client, pod.Namespace)
	}
	return fmt.Errorf("pods cannot start on node %s: %s", pod.Spec.NodeName, cmp.Or(why, "its kubelet gave no reason in "+settleTimeout.String()))
}

// lastWarning is the only place where a kubelet says why it cannot make a pod's sandbox.
func lastWarning(ctx context.Context, client kubernetes.Interface, namespace string) (warning string) {
	if events, err := client.CoreV1().Events(namespace).List(ctx, metav1.ListOptions{}); err == nil {
		for _, event := range events.Items {
			if event.Type == corev1.EventTypeWarning {
				warning = event.Reason + ": " + event.Message
			}
		}
	}
	return warning
}
