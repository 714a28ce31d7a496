package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/infra/sandbox"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
)

// roomPatch lets the scheduler use a Node, for pods that request no resources.
const roomPatch = `{"status":{"capacity":{"pods":"110"},"allocatable":{"pods":"110"}}}`

// guest is a sandbox that is mindful of the cluster around it.
type guest struct {
	*sandbox.Sandbox
	target            *Target
	roomMade, counted sync.Once
	opened            term

	mu     sync.Mutex
	doubts []string
}

// Open implements [target.Target].
func (t *Target) Open(ctx context.Context, nodes int) (target.Sandbox, error) {
	leader, err := t.currentTerm(ctx)
	if err != nil {
		return nil, err
	}
	if !t.count(nodes) {
		return nil, fmt.Errorf("%d more simulated Nodes would exceed the bound of %d", nodes, t.info.MaxNodes)
	}
	opened, err := t.sandboxes.Open(ctx, nodes)
	if err != nil {
		t.count(-nodes)
		return nil, err
	}
	return &guest{Sandbox: opened, target: t, opened: leader}, nil
}

// count keeps the bound on Nodes, also when a sandbox could not be removed.
func (t *Target) count(nodes int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.nodes+nodes > t.info.MaxNodes {
		return false
	}
	t.nodes += nodes
	return true
}

// Shape implements [target.Sandbox]. The first workload opens the sandbox's Nodes to the scheduler.
func (g *guest) Shape(meta *metav1.ObjectMeta, spec *corev1.PodSpec) {
	g.Sandbox.Shape(meta, spec)
	if spec == nil {
		g.roomMade.Do(g.makeRoom)
	}
}

func (g *guest) makeRoom() {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	for _, node := range g.Nodes() {
		err := persist(ctx, func(ctx context.Context) error {
			_, err := g.target.client.CoreV1().Nodes().PatchStatus(ctx, node, []byte(roomPatch))
			return ignoreNotFound(err) // An earlier step may have deleted it.
		})
		if err != nil {
			g.mu.Lock()
			g.doubts = append(g.doubts, fmt.Sprintf("making room for a workload on node %s: %v", node, err))
			g.mu.Unlock()
		}
	}
}

// SetHealth implements [target.Sandbox]. A Node fails only when it is its turn.
func (g *guest) SetHealth(ctx context.Context, node string, health scenario.Health) error {
	set := func() error { return g.Sandbox.SetHealth(ctx, node, health) }
	if queue := g.target.queue; queue != nil && health != scenario.Ready {
		return queue.inTurn(ctx, node, health, set)
	}
	return set()
}

// Doubts implements [target.Sandbox].
func (g *guest) Doubts() []string {
	failover := g.target.failoverSince(g.opened)
	g.mu.Lock()
	defer g.mu.Unlock()
	doubts := slices.Concat(failover, g.Sandbox.Doubts(), g.doubts)
	if queue := g.target.queue; queue != nil {
		doubts = append(doubts, queue.doubts(g.Nodes())...)
	}
	return doubts
}

// Close implements [target.Sandbox].
func (g *guest) Close(ctx context.Context) error {
	if err := g.Sandbox.Close(ctx); err != nil {
		return err
	}
	g.counted.Do(func() { g.target.count(-len(g.Nodes())) })
	return nil
}
