package kubelet

import (
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// reaction is how long the kubelet takes to start, reject or remove a pod. It
// sets the pace of a rescheduling loop.
const reaction = 100 * time.Millisecond

// PauseContainer is the name of the container that a pod gets if its scenario gives it none.
const PauseContainer = "pause"

// cleanExitMinor is a release from which a shutdown can leave a pod Succeeded, and a DaemonSet replaces such a pod.
const cleanExitMinor = 28

// fate is what the kubelet has decided to do with a pod.
type fate int

const (
	admitted fate = iota
	rejectedForTaint
	rejectedForShutdown
	terminated
)

// podRecord is the kubelet's memory of one pod.
type podRecord struct {
	fate fate
	// due is when the next write for the pod should be made.
	due      time.Time
	deleting bool
	// exitsCleanly means that its containers exit with 0 at a shutdown.
	exitsCleanly bool
}

func (r *podRecord) terminate() {
	if r.fate == admitted {
		r.fate, r.due = terminated, time.Now()
	}
}

// notice admits or rejects a pod the first time that it is seen, and notes its deletion.
func (n *Node) notice(pod *corev1.Pod) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.state.health == scenario.Silent {
		return
	}
	record := n.pods[pod.UID]
	if record == nil {
		record = &podRecord{due: time.Now().Add(reaction)}
		switch {
		case !tolerates(pod, n.taints):
			record.fate = rejectedForTaint
		case n.state.shuttingDown:
			record.fate = rejectedForShutdown
		case n.fleet.options.Minor >= cleanExitMinor && len(pod.Spec.Containers) == 1 && pod.Spec.Containers[0].Name == PauseContainer:
			// The real pause exits with 0, and many programs do not, so a node's pods take turns.
			n.pauses++
			record.exitsCleanly = n.pauses%2 == 1
		}
		n.pods[pod.UID] = record
	}
	if pod.DeletionTimestamp != nil && !record.deleting {
		record.deleting, record.due = true, time.Now().Add(reaction+stopTime(pod))
	}
}

// pardon takes back a rejection for a taint that turned out to be gone.
func (n *Node) pardon(uid types.UID) fate {
	n.mu.Lock()
	defer n.mu.Unlock()
	verdict := admitted
	if n.state.shuttingDown {
		verdict = rejectedForShutdown
	}
	if record := n.pods[uid]; record != nil {
		record.fate = verdict
	}
	return verdict
}

// recall returns the record of a pod and the node's state; false means that there is nothing to do for now.
func (n *Node) recall(uid types.UID) (podRecord, state, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	record := n.pods[uid]
	if record == nil || n.state.health == scenario.Silent {
		return podRecord{}, n.state, false
	}
	return *record, n.state, true
}

func (n *Node) forget(uid types.UID) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.pods, uid)
}

// tolerates reports whether a pod tolerates every NoExecute taint, for however long. A static pod need not.
func tolerates(pod *corev1.Pod, taints []corev1.Taint) bool {
	if _, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]; mirror {
		return true
	}
	for _, taint := range taints {
		// The API server accepts Gt and Lt only where they are enabled.
		matches := func(t corev1.Toleration) bool { return t.ToleratesTaint(logr.Discard(), &taint, true) }
		if taint.Effect == corev1.TaintEffectNoExecute && !slices.ContainsFunc(pod.Spec.Tolerations, matches) {
			return false
		}
	}
	return true
}
