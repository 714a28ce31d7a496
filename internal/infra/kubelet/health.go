package kubelet

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/evictcheck/evictcheck/internal/infra/apiretry"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

var defaultCapacity = corev1.ResourceList{
	corev1.ResourceCPU:    resource.MustParse("8"),
	corev1.ResourceMemory: resource.MustParse("32Gi"),
	corev1.ResourcePods:   resource.MustParse("110"),
}

// SetHealth changes what the kubelet reports, and returns once it has reported
// it. A silent kubelet writes nothing, to its pods either.
func (n *Node) SetHealth(ctx context.Context, health scenario.Health) error {
	if health != scenario.Ready && health != scenario.NotReady && health != scenario.Silent {
		return fmt.Errorf("unknown node health %q", health)
	}
	return n.report(ctx, func(s *state) { s.health = health })
}

// Shutdown starts a graceful shutdown and returns at once. As in a real
// kubelet, the node's status races with the killing of its pods.
func (n *Node) Shutdown() {
	n.change(func(s *state) {
		s.shuttingDown = true
		if s.health == scenario.Silent {
			s.health = scenario.Ready
		}
	})
	n.markStale()
	n.fleet.revisit(n.name)
}

// Boot ends a shutdown and returns once the node has reported Ready. Pods that
// the shutdown killed stay dead, even if it was cancelled.
func (n *Node) Boot(ctx context.Context, cancelled bool) error {
	return n.report(ctx, func(s *state) {
		s.health, s.shuttingDown = scenario.Ready, false
		if !cancelled {
			s.bootID = string(uuid.NewUUID())
		}
	})
}

func (n *Node) report(ctx context.Context, edit func(*state)) error {
	defer n.fleet.revisit(n.name)
	return n.exclusively(ctx, func() error {
		n.change(edit)
		return n.writeStatus(ctx)
	})
}

func (n *Node) change(edit func(*state)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.checkPunctual()
	before := n.state
	edit(&n.state)
	if before.health == scenario.Silent && n.state.health != scenario.Silent {
		n.lastBeat, n.lastSilence = time.Now(), time.Now()
	}
	if n.state.shuttingDown && !before.shuttingDown {
		for _, record := range n.pods {
			record.terminate()
		}
	}
}

func (n *Node) markStale() {
	select {
	case n.stale <- struct{}{}:
	default:
	}
}

// observe takes note of the Node as the API has it, and mends a Ready condition that node lifecycle overwrote.
func (n *Node) observe(object *corev1.Node) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.taints, n.shown = object.Spec.Taints, object.Status.Conditions
	for _, c := range object.Status.Conditions {
		if c.Type != corev1.NodeReady || c.Status != corev1.ConditionUnknown || n.state.health == scenario.Silent {
			continue
		}
		options := n.fleet.options
		if !options.LifecycleUnderTest && time.Since(n.lastSilence) > options.GracePeriod {
			n.doubt("was taken for unreachable although its kubelet was running")
		}
		n.markStale()
	}
}

// statusPatch merges by condition type, so conditions that others wrote stay.
type statusPatch struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Status   struct {
		Conditions []corev1.NodeCondition `json:"conditions"`
		NodeInfo   struct {
			BootID string `json:"bootID"`
		} `json:"nodeInfo"`
	} `json:"status"`
}

// writeStatus needs n.writing.
func (n *Node) writeStatus(ctx context.Context) error {
	s := n.current()
	if s.health == scenario.Silent {
		return nil
	}
	patch := statusPatch{Metadata: metav1.ObjectMeta{UID: n.uid}}
	patch.Status.Conditions = n.sparePressures(n.conditions(s))
	patch.Status.NodeInfo.BootID = s.bootID
	data, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	err = apiretry.Do(ctx, func() error {
		_, err := n.fleet.client.CoreV1().Nodes().PatchStatus(ctx, n.name, data)
		return err
	})
	if err != nil {
		return fmt.Errorf("writing the status of node %s: %w", n.name, err)
	}
	return nil
}

// conditions are what a kubelet in that state reports now. It needs n.writing.
func (n *Node) conditions(s state) []corev1.NodeCondition {
	now := apiNow()
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionFalse, Reason: "KubeletNotReady"}
	switch {
	case s.shuttingDown:
		ready.Message = mark.ShutdownMessage
	case s.health == scenario.NotReady:
		ready.Message = "container runtime is down"
	default:
		ready.Status, ready.Reason, ready.Message = corev1.ConditionTrue, "KubeletReady", "kubelet is posting ready status"
	}
	if ready.Status != n.ready {
		n.ready, n.readyFrom = ready.Status, now
	}
	conditions := []corev1.NodeCondition{
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory", Message: "kubelet has sufficient memory available"},
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure", Message: "kubelet has no disk pressure"},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID", Message: "kubelet has sufficient PID available"},
		ready,
	}
	if n.fleet.options.Terse {
		conditions = conditions[len(conditions)-1:]
	}
	for i := range conditions {
		conditions[i].LastHeartbeatTime, conditions[i].LastTransitionTime = now, n.readyFrom
	}
	return conditions
}
