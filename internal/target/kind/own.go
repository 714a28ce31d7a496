package kind

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/target"
)

// OpenOwn implements [target.OwnOpener]. The harness's canaries and probes go to a simulated Node:
// a real kubelet would start a container for each canary, and sync a pod at each probe.
func (t *Target) OpenOwn(ctx context.Context) (target.Sandbox, error) {
	box, err := t.workers.sandboxes.Open(ctx, 1)
	if err != nil {
		return nil, err
	}
	return box, nil
}

func keepSchedulerOff(node *corev1.Node) {
	node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: "evictcheck.io/simulated", Effect: corev1.TaintEffectNoSchedule})
}
