package sandbox

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/infra/kubelet"
	"github.com/evictcheck/evictcheck/internal/infra/refusal"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// Sandbox is a namespace and its simulated nodes. A target with real nodes can
// embed one that has none.
type Sandbox struct {
	factory   *Factory
	namespace string
	mayExist  bool
	nodes     []*kubelet.Node
	// firstWorkload is when Shape first saw one. Most sandboxes have none, and close in fewer requests.
	firstWorkload atomic.Pointer[time.Time]
	// hasBudgets and hasOutsiders, pods in kube-system, spare requests likewise.
	hasBudgets, hasOutsiders atomic.Bool
	closed                   atomic.Bool
}

// Namespace implements target.Sandbox.
func (s *Sandbox) Namespace() string { return s.namespace }

// Nodes implements target.Sandbox.
func (s *Sandbox) Nodes() []string {
	names := make([]string, len(s.nodes))
	for i, node := range s.nodes {
		names[i] = node.Name()
	}
	return names
}

// HadWorkloadsBy reports whether the sandbox needed the scheduler by that time.
func (s *Sandbox) HadWorkloadsBy(t time.Time) bool {
	first := s.firstWorkload.Load()
	return first != nil && !first.After(t)
}

// SetHealth implements target.Sandbox.
func (s *Sandbox) SetHealth(ctx context.Context, node string, health scenario.Health) error {
	return s.on(node, func(n *kubelet.Node) error { return n.SetHealth(ctx, health) })
}

// Shutdown implements target.Sandbox.
func (s *Sandbox) Shutdown(_ context.Context, node string) error {
	return s.on(node, func(n *kubelet.Node) error {
		n.Shutdown()
		return nil
	})
}

// Boot implements target.Sandbox.
func (s *Sandbox) Boot(ctx context.Context, node string, cancelled bool) error {
	return s.on(node, func(n *kubelet.Node) error { return n.Boot(ctx, cancelled) })
}

// DeleteNode implements target.Sandbox.
func (s *Sandbox) DeleteNode(ctx context.Context, node string) error {
	return s.on(node, func(n *kubelet.Node) error { return n.Delete(ctx) })
}

// RemakeNode implements target.Sandbox. It must not run beside another method.
func (s *Sandbox) RemakeNode(ctx context.Context, name string) error {
	return s.on(name, func(old *kubelet.Node) error {
		node, err := s.register(ctx, name)
		if node != nil {
			s.nodes[slices.Index(s.nodes, old)] = node
		}
		return err
	})
}

func (s *Sandbox) on(name string, act func(*kubelet.Node) error) error {
	for _, node := range s.nodes {
		if node.Name() == name {
			return act(node)
		}
	}
	return fmt.Errorf("sandbox %s has no node %q", s.namespace, name)
}

// FinishPod implements target.Sandbox. For a pod that is gone it returns the API's NotFound.
func (s *Sandbox) FinishPod(ctx context.Context, pod string, phase corev1.PodPhase) error {
	if len(s.nodes) == 0 {
		return fmt.Errorf("pod %s is not on a simulated node", pod)
	}
	return s.factory.options.Fleet.FinishPod(ctx, s.namespace, pod, phase)
}

// RefuseDeletes implements target.Sandbox. The target must have installed the run's [refusal.Rule].
func (s *Sandbox) RefuseDeletes(ctx context.Context, refuse bool) error {
	return refusal.Set(ctx, s.factory.options.Client, s.factory.options.RunID, s.probePod(), refuse)
}

// Doubts implements target.Sandbox.
func (s *Sandbox) Doubts() []string {
	var doubts []string
	if ofTarget := s.factory.options.Doubts; ofTarget != nil {
		doubts = append(doubts, ofTarget(s)...)
	}
	for _, node := range s.nodes {
		doubts = append(doubts, node.Doubts()...)
	}
	return doubts
}
