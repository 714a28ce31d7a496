package kubelet

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/infra/apiretry"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

const (
	// workloadLateness is how late a write to a workload's pod may be. Later than
	// that, the kubelet could be the reason why the workload did not come back.
	workloadLateness = 2 * time.Second
	// doubtAfter failed tries take about two seconds.
	doubtAfter     = 7
	requestTimeout = 10 * time.Second
)

func (f *Fleet) work() {
	for {
		p, stopped := f.queue.Get()
		if stopped {
			return
		}
		f.sync(p)
		f.queue.Done(p)
	}
}

func (f *Fleet) sync(p *boundPod) {
	pod, n := f.latest(p)
	if n == nil {
		return
	}
	err := n.syncPod(p, pod)
	if err == nil {
		p.failures = 0
		return
	}
	if p.failures == doubtAfter {
		n.mu.Lock()
		n.doubt(fmt.Sprintf("could not write to pod %s: %v", pod.Name, err))
		n.mu.Unlock()
	}
	f.syncAfter(p, min(20*time.Millisecond<<min(p.failures, doubtAfter), time.Second))
	p.failures++
}

// owes reports whether the pod needs a write, now or later.
func (r podRecord) owes(pod *corev1.Pod, s state) bool {
	switch {
	case r.deleting:
		// With no grace left, only a finalizer holds it.
		return pod.DeletionGracePeriodSeconds == nil || *pod.DeletionGracePeriodSeconds != 0
	case finished(pod):
		return false
	case r.fate != admitted:
		return true
	case hasOwnStatus(pod) && pod.Status.StartTime != nil:
		return false
	}
	// Node lifecycle may have marked it as not ready while the node was down.
	return pod.Status.Phase != corev1.PodRunning || !isReady(pod) && s.health == scenario.Ready
}

// syncPod makes the one write that a pod needs next, if any.
func (n *Node) syncPod(p *boundPod, pod *corev1.Pod) error {
	record, s, ok := n.recall(pod.UID)
	if !ok || !record.owes(pod, s) {
		return nil
	}
	if wait := time.Until(record.due); wait > 0 {
		n.fleet.syncAfter(p, wait)
		return nil
	}
	ctx, cancel := context.WithTimeout(n.fleet.ctx, requestTimeout)
	defer cancel()
	var err error
	if record.deleting {
		err = n.remove(ctx, pod)
	} else {
		changed := *pod
		changed.Status = *pod.Status.DeepCopy()
		err = n.writePodStatus(ctx, &changed, record, s)
	}
	// A conflict means that a newer version is on its way, and will be synced in turn.
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}

func (n *Node) remove(ctx context.Context, pod *corev1.Pod) error {
	// A real kubelet reports any pod's end first. Only one that a finalizer holds is seen so for long, and a Job waits for it.
	if len(pod.Finalizers) > 0 && !finished(pod) {
		ended := pod.DeepCopy()
		setFinished(ended, corev1.PodFailed, killedBySIGTERM)
		_, err := n.fleet.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, ended, metav1.UpdateOptions{})
		return err
	}
	options := metav1.NewPreconditionDeleteOptions(string(pod.UID))
	options.GracePeriodSeconds = new(int64(0))
	return n.fleet.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *options)
}

func (n *Node) writePodStatus(ctx context.Context, pod *corev1.Pod, record podRecord, s state) error {
	core := n.fleet.client.CoreV1()
	if record.fate == rejectedForTaint {
		// The watch of nodes may trail the watch of pods.
		node, err := core.Nodes().Get(ctx, n.name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if tolerates(pod, node.Spec.Taints) {
			record.fate = n.pardon(pod.UID)
		}
		if !record.owes(pod, s) {
			return nil
		}
	}
	timed := true
	switch {
	case record.fate == rejectedForTaint:
		setRejected(pod, "TaintToleration", "Predicate TaintToleration failed: node(s) had taints that the pod didn't tolerate")
	case record.fate == rejectedForShutdown:
		setRejected(pod, "NodeShutdown", "Pod was rejected as the node is shutting down.")
	case record.fate == terminated:
		setTerminated(pod, record.exitsCleanly)
	case pod.Status.Phase != corev1.PodRunning && n.fleet.options.Terse && !hasOwnStatus(pod):
		setPhase(pod, corev1.PodRunning)
		setCondition(pod, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionTrue})
		setCondition(pod, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue})
	case pod.Status.Phase != corev1.PodRunning:
		setRunning(pod)
		applyOwnStatus(pod)
	default:
		setRunning(pod)
		timed = false
	}
	// The pod's UID and resourceVersion guard the write, so nothing that others wrote is lost.
	if _, err := core.Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{}); err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	limit := workloadLateness * time.Duration(max(n.fleet.options.Stretch, 1))
	if timed && pod.GenerateName != "" && min(time.Since(record.due), time.Since(n.lastSilence)) > limit {
		n.doubt(fmt.Sprintf("took over %s to report on a workload's pod", limit))
	}
	return nil
}

// FinishPod ends the containers of a pod on one of the fleet's nodes, leaving it
// Succeeded or Failed. A pod that has finished already stays as it is.
func (f *Fleet) FinishPod(ctx context.Context, namespace, name string, phase corev1.PodPhase) error {
	if phase != corev1.PodSucceeded && phase != corev1.PodFailed {
		return fmt.Errorf("pod %s cannot finish as %q", name, phase)
	}
	pods := f.client.CoreV1().Pods(namespace)
	return apiretry.Do(ctx, func() error {
		pod, err := pods.Get(ctx, name, metav1.GetOptions{})
		switch {
		case err != nil:
			return err
		case f.nodeOf(pod) == nil:
			return fmt.Errorf("pod %s is not on a simulated node of this run", name)
		case finished(pod):
			return nil
		}
		setFinished(pod, phase, 1)
		_, err = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
		return err
	})
}
