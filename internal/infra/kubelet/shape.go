package kubelet

import (
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
)

// MarkIfSlowToStop makes a pod that asks for a grace period of its own use all of it.
// Until that ends, a deletion that is cut short cannot be a simulated kubelet's doing.
func MarkIfSlowToStop(meta *metav1.ObjectMeta, spec *corev1.PodSpec) {
	if spec.TerminationGracePeriodSeconds != nil {
		metav1.SetMetaDataAnnotation(meta, mark.SlowToStopAnnotation, "true")
	}
}

// stopTime is how long the containers of a pod that has just been deleted take to stop.
func stopTime(pod *corev1.Pod) time.Duration {
	if !metav1.HasAnnotation(pod.ObjectMeta, mark.SlowToStopAnnotation) || finished(pod) {
		return 0
	}
	return time.Duration(*pod.Spec.TerminationGracePeriodSeconds) * time.Second
}

func hasOwnStatus(pod *corev1.Pod) bool {
	return metav1.HasAnnotation(pod.ObjectMeta, mark.StatusAnnotation)
}

// applyOwnStatus lays the status that a scenario asked for over that of a pod which has just started.
func applyOwnStatus(pod *corev1.Pod) {
	var own corev1.PodStatus
	if !hasOwnStatus(pod) || json.Unmarshal([]byte(pod.Annotations[mark.StatusAnnotation]), &own) != nil {
		return
	}
	status := &pod.Status
	if own.Phase != "" && own.Phase != corev1.PodRunning {
		status.Phase = own.Phase
		setContainers(pod, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}}, "ContainersNotReady")
	}
	status.Reason, status.Message, status.InitContainerStatuses = own.Reason, own.Message, own.InitContainerStatuses
	if own.ContainerStatuses != nil {
		status.ContainerStatuses = own.ContainerStatuses
	}
	for _, condition := range own.Conditions {
		setCondition(pod, condition)
	}
}

// sparePressures leaves out the conditions that a scenario has made true, so that they stay so.
func (n *Node) sparePressures(conditions []corev1.NodeCondition) []corev1.NodeCondition {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.DeleteFunc(conditions, func(c corev1.NodeCondition) bool {
		return c.Type != corev1.NodeReady && slices.ContainsFunc(n.shown, func(shown corev1.NodeCondition) bool {
			return shown.Type == c.Type && shown.Status == corev1.ConditionTrue
		})
	})
}
