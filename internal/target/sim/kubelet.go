package sim

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"

	realistic "github.com/evictcheck/evictcheck/internal/infra/kubelet"
	"github.com/evictcheck/evictcheck/internal/target/sim/apiserver"
)

// kubeletDelay is how long a kubelet takes to react to a pod's arrival or deletion.
const kubeletDelay = 100 * time.Millisecond

// kubelet acts for every node. It runs on timers, so it costs nothing while idle.
type kubelet struct {
	server *apiserver.Server
	client kubernetes.Interface
}

func (k *kubelet) podWritten(old, pod *corev1.Pod, node *corev1.Node) {
	switch {
	case node == nil:
	case old == nil || old.Spec.NodeName == "":
		welcome := tolerates(pod, node)
		time.AfterFunc(kubeletDelay, func() { k.admit(pod, welcome) })
	case old.DeletionTimestamp == nil && pod.DeletionTimestamp != nil && *pod.DeletionGracePeriodSeconds > 0:
		time.AfterFunc(kubeletDelay+realistic.StopTime(pod), func() { k.finishDeletion(pod) })
	}
}

// Both reactions can fail only because the pod has gone meanwhile, which leaves nothing to do.

// admit rejects a pod only for a taint that was there when it arrived, and still is.
func (k *kubelet) admit(arrived *corev1.Pod, welcome bool) {
	_ = k.server.EditPodStatus(arrived.Namespace, arrived.Name, func(pod *corev1.Pod, node *corev1.Node) {
		switch {
		case node == nil || pod.UID != arrived.UID || pod.DeletionTimestamp != nil || pod.Status.Phase != corev1.PodPending:
		case welcome || tolerates(pod, node):
			start(pod)
			realistic.ApplyOwnStatus(pod)
		default:
			pod.Status.Phase, pod.Status.Reason = corev1.PodFailed, "TaintToleration"
		}
	})
}

func (k *kubelet) finishDeletion(pod *corev1.Pod) {
	_ = k.client.CoreV1().Pods(pod.Namespace).Delete(context.Background(), pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID},
	})
}

func tolerates(pod *corev1.Pod, node *corev1.Node) bool {
	return !slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Effect == corev1.TaintEffectNoExecute && !slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
			return t.ToleratesTaint(klog.Logger{}, &taint, false)
		})
	})
}

func start(pod *corev1.Pod) {
	now := metav1.Now().Rfc3339Copy()
	pod.Status.Phase, pod.Status.StartTime = corev1.PodRunning, &now
	for _, kind := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodReady} {
		if !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }) {
			pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: now})
		}
	}
}

func finish(pod *corev1.Pod, phase corev1.PodPhase) {
	if pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded {
		return
	}
	pod.Status.Phase = phase
	for i, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			pod.Status.Conditions[i] = corev1.PodCondition{Type: c.Type, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now().Rfc3339Copy()}
		}
	}
}
