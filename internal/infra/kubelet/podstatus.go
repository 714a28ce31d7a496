package kubelet

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const killedBySIGTERM = 128 + 15

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func setRunning(pod *corev1.Pod) {
	setPhase(pod, corev1.PodRunning)
	setContainers(pod, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: *pod.Status.StartTime}}, "")
}

// setFinished gives the containers of a Failed pod the exit code failure.
func setFinished(pod *corev1.Pod, phase corev1.PodPhase, failure int32) {
	setPhase(pod, phase)
	end := corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: *pod.Status.StartTime, FinishedAt: apiNow()}
	unready := "PodCompleted"
	if phase == corev1.PodFailed {
		end.Reason, end.ExitCode, unready = "Error", failure, "PodFailed"
	}
	setContainers(pod, corev1.ContainerState{Terminated: &end}, unready)
}

// setTerminated is for a pod that a graceful shutdown killed.
func setTerminated(pod *corev1.Pod, cleanly bool) {
	const message = "Pod was terminated in response to imminent node shutdown."
	if cleanly {
		setFinished(pod, corev1.PodSucceeded, 0)
	} else {
		setFinished(pod, corev1.PodFailed, killedBySIGTERM)
		pod.Status.Reason, pod.Status.Message = "Terminated", message
	}
	setCondition(pod, corev1.PodCondition{
		Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue,
		Reason: corev1.PodReasonTerminationByKubelet, Message: message,
	})
}

func setRejected(pod *corev1.Pod, reason, message string) {
	setPhase(pod, corev1.PodFailed)
	pod.Status.Reason, pod.Status.Message = reason, "Pod was rejected: "+message
}

func setPhase(pod *corev1.Pod, phase corev1.PodPhase) {
	pod.Status.Phase = phase
	if pod.Status.StartTime == nil {
		pod.Status.StartTime = new(apiNow())
	}
}

// setContainers puts every container in one state. unready is the reason why they are not ready, if they are not.
func setContainers(pod *corev1.Pod, state corev1.ContainerState, unready string) {
	running, ready := unready == "", corev1.ConditionFalse
	if running {
		ready = corev1.ConditionTrue
	}
	pod.Status.ContainerStatuses = nil
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, State: state, Ready: running, Started: &running,
		})
	}
	sandbox := corev1.PodCondition{Type: corev1.PodReadyToStartContainers, Status: ready}
	if !running {
		sandbox.Reason, sandbox.Message = "PodSandboxNotReady", "pod sandbox is not ready"
	}
	setCondition(pod, sandbox)
	initialized := corev1.PodCondition{Type: corev1.PodInitialized, Status: corev1.ConditionTrue}
	if pod.Status.Phase == corev1.PodSucceeded {
		initialized.Reason = unready
	}
	setCondition(pod, initialized)
	setCondition(pod, corev1.PodCondition{Type: corev1.PodReady, Status: ready, Reason: unready})
	setCondition(pod, corev1.PodCondition{Type: corev1.ContainersReady, Status: ready, Reason: unready})
	setCondition(pod, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionTrue})
}

func setCondition(pod *corev1.Pod, condition corev1.PodCondition) {
	condition.LastTransitionTime = apiNow()
	for i, old := range pod.Status.Conditions {
		if old.Type == condition.Type {
			if old.Status == condition.Status {
				condition.LastTransitionTime = old.LastTransitionTime
			}
			pod.Status.Conditions[i] = condition
			return
		}
	}
	pod.Status.Conditions = append(pod.Status.Conditions, condition)
}

// apiNow is in whole seconds, as encoding would leave it. A simulated API server may encode nothing.
func apiNow() metav1.Time { return metav1.NewTime(time.Now().Truncate(time.Second)) }
