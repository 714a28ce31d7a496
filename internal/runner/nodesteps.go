package runner

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/history"
	"github.com/evictcheck/evictcheck/pkg/scenario"
)

// A scenario may count on a node's taints following its health within these
// times. Where they take longer, its later steps are held back by the difference.
const (
	usualNotReadyDelay = 2 * time.Second
	usualSilentDelay   = 10 * time.Second
)

// playedNode is what the scenario has done to one node.
type playedNode struct {
	apiName string
	// taints are the scenario's own.
	taints   []corev1.Taint
	health   scenario.Health
	awaiting *taintWait
	shape    *corev1.Node
}

// taintWait is a change that node lifecycle has yet to answer.
type taintWait struct {
	planned time.Duration
	since   time.Time
}

func (p *player) deleteNode(ctx context.Context, a scenario.DeleteNode) error {
	node, sent := p.nodes[a.Node], time.Now()
	err := p.sandbox.DeleteNode(ctx, node.apiName)
	p.did(history.NodeDeleted(node.apiName), sent)
	node.awaiting = nil
	return err
}

func (p *player) setNodeReady(ctx context.Context, at time.Duration, a scenario.SetNodeReady) error {
	node := p.nodes[a.Node]
	if node.health == a.Health {
		return idle("the node was already in that state")
	}
	err := p.changeHealth(ctx, node, history.HealthSet{Health: a.Health}, func(ctx context.Context) error { return p.sandbox.SetHealth(ctx, node.apiName, a.Health) })
	node.awaiting = &taintWait{planned: at, since: time.Now()}
	p.followBlackout(at)
	return err
}

func (p *player) shutdownNode(ctx context.Context, a scenario.ShutdownNode) error {
	node := p.nodes[a.Node]
	return p.changeHealth(ctx, node, history.HealthSet{Health: scenario.NotReady, Shutdown: true}, func(ctx context.Context) error {
		return p.sandbox.Shutdown(ctx, node.apiName)
	})
}

func (p *player) bootNode(ctx context.Context, a scenario.BootNode) error {
	node := p.nodes[a.Node]
	return p.changeHealth(ctx, node, history.HealthSet{Health: scenario.Ready}, func(ctx context.Context) error {
		return p.sandbox.Boot(ctx, node.apiName, a.Cancelled)
	})
}

func (p *player) changeHealth(ctx context.Context, node *playedNode, to history.HealthSet, change func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, kubeletTimeout)
	defer cancel()
	sent := time.Now()
	err := change(ctx)
	to.Node, node.health, node.awaiting, p.ailing = node.apiName, to.Health, nil, true
	p.did(to, sent)
	// A real kubelet takes its time, and that does not make the next step late.
	p.Held += max(time.Since(sent)-time.Second, 0)
	return err
}

// holdForNodes waits for the failure taints that a step planned for that time may count on.
func (p *player) holdForNodes(ctx context.Context, next time.Duration) {
	for _, node := range p.nodes {
		usual, allowance := usualNotReadyDelay, p.info.NotReadyAllowance
		if node.health == scenario.Silent {
			usual, allowance = usualSilentDelay, p.info.SilentAllowance
		}
		usual = p.options.stretched(usual)
		wait := node.awaiting
		if wait == nil || next < wait.planned+usual {
			continue
		}
		node.awaiting = nil
		came := wait.since.Add(allowance + p.options.patience() + endMargin)
		p.record.await(ctx, came, func() bool {
			at, suited := suitedSince(p.record.events, node, wait.since)
			if suited {
				came = at
			}
			return suited
		})
		p.Held = max(p.Held, came.Sub(p.Start)-wait.planned-usual)
		p.lag = max(p.lag, came.Sub(p.Start)-wait.planned)
	}
}

// suitedSince returns when the node's taints came to suit its health, if they do in a version seen after that time.
func suitedSince(events []history.Event, node *playedNode, changed time.Time) (at time.Time, suited bool) {
	for _, e := range slices.Backward(events) {
		seen, ok := e.What.(history.NodeSeen)
		if !ok || seen.Name != node.apiName {
			continue
		}
		if !suitsHealth(seen.Node, node.health) {
			return at, suited
		}
		// A sighting from before a failure cannot be the answer to it; a recovery may need none.
		if e.At.To.Before(changed) {
			return later(at, changed), suited || node.health == scenario.Ready
		}
		at, suited = e.At.To, true
	}
	return at, suited
}

func suitsHealth(node *corev1.Node, health scenario.Health) bool {
	has := func(key string) bool {
		return indexOfTaint(node.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoExecute}) >= 0
	}
	return has(corev1.TaintNodeNotReady) == (health == scenario.NotReady) && has(corev1.TaintNodeUnreachable) == (health == scenario.Silent)
}
