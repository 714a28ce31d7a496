package envtest

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/evictcheck/evictcheck/internal/infra/process"
	"github.com/evictcheck/evictcheck/internal/target"
)

const (
	anchorNode            = "anchor"
	lifecycleStartTimeout = time.Minute
)

var _ target.LifecycleStopper = (*Target)(nil)

// clusterManager is the controller manager that runs node lifecycle, where that is not the subject.
type clusterManager struct {
	command process.Command
	child   *process.Child
}

func (t *Target) startManager(command process.Command) error {
	child, err := t.supervisor.Start(command)
	if err != nil {
		return err
	}
	t.manager = clusterManager{command, child}
	t.watch(child)
	return nil
}

// StopLifecycle implements [target.LifecycleStopper].
func (t *Target) StopLifecycle(ctx context.Context) error {
	if t.manager.child != nil {
		t.manager.child.Kill()
	}
	// Node lifecycle takes this off a Ready node, which will show that it is back.
	patch := fmt.Appendf(nil, `{"spec":{"taints":[{"key":%q,"effect":"NoSchedule"}]}}`, corev1.TaintNodeNotReady)
	_, err := t.client.CoreV1().Nodes().Patch(ctx, anchorNode, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// StartLifecycle implements [target.LifecycleStopper].
func (t *Target) StartLifecycle(ctx context.Context) error {
	if t.manager.child != nil {
		if err := t.startManager(t.manager.command); err != nil {
			return err
		}
	}
	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, lifecycleStartTimeout, true, func(ctx context.Context) (bool, error) {
		anchor, err := t.client.CoreV1().Nodes().Get(ctx, anchorNode, metav1.GetOptions{})
		return err == nil && !slices.ContainsFunc(anchor.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady }), err
	})
}
