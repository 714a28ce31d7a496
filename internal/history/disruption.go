package history

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/judge"
)

// deletingReasons are those of the scheduler's preemption (the second in 1.25) and of the pod garbage collector.
var deletingReasons = []string{corev1.PodReasonPreemptionByScheduler, "PreemptionByKubeScheduler", "DeletionByPodGC"}

// byDisruptor reports whether a write is part of a disruption that the cluster has put its name to:
// the mark itself, the pod's end or its delete. A kubelet deletes no pod, so a delete after its mark may be anyone's.
func byDisruptor(last, now judge.PodVersion) bool {
	reason := now.DisruptionReason
	deletes := slices.Contains(deletingReasons, reason)
	if now.Deleting || now.Gone {
		return deletes
	}
	return (deletes || reason == corev1.PodReasonTerminationByKubelet) && (!last.DisruptionTarget || Finished(now.Phase) != Finished(last.Phase))
}
