package runner

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/evictcheck/evictcheck/internal/history"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// A scenario that was written for the quick settings may count on a node's taints following its health within these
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
	zone     string
	deleted  bool
}

// taintWait is a change that node lifecycle has yet to answer.
type taintWait struct {
	planned time.Duration
	since   time.Time
}

func (p *player) deleteNode(ctx context.Context, a scenario.DeleteNode) error {
	node := p.nodes[a.Node]
	object, err := p.target.Client().CoreV1().Nodes().Get(ctx, node.apiName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	sent := time.Now()
	err = p.sandbox.DeleteNode(ctx, node.apiName)
	p.did(history.NodeDeleted(object.UID), sent)
	node.awaiting, node.deleted = nil, true
	return err
}

// remakeNodes makes the deleted nodes that a step names again. Each keeps nothing but its name and its zone.
func (p *player) remakeNodes(ctx context.Context, action scenario.Action) error {
	if !p.played.load.remakes {
		return nil
	}
	for _, name := range scenario.PartsOf(action).Nodes {
		node, sent := p.nodes[name], time.Now()
		if !node.deleted {
			continue
		}
		if err := p.sandbox.RemakeNode(ctx, node.apiName); err != nil {
			return err
		}
		if node.health != scenario.Ready {
			p.did(history.HealthSet{Node: node.apiName, Health: scenario.Ready}, sent)
		}
		if *node = (playedNode{apiName: node.apiName, health: scenario.Ready, zone: node.zone}); node.zone == "" {
			continue
		}
		if err := p.setZone(ctx, scenario.SetZone{Name: node.zone, Nodes: []string{name}}); err != nil {
			return err
		}
	}
	return nil
}

func (p *player) setZone(ctx context.Context, a scenario.SetZone) error {
	for _, name := range a.Nodes {
		p.nodes[name].zone = a.Name
		if err := p.labelNode(ctx, p.nodes[name].apiName, corev1.LabelTopologyZone, strconv.Quote(a.Name)); err != nil {
			return err
		}
	}
	return nil
}

// labelNode takes the value as JSON, in which null removes the label.
func (p *player) labelNode(ctx context.Context, apiName, key, value string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%s}}}`, key, value)
	_, err := p.target.Client().CoreV1().Nodes().Patch(ctx, apiName, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

func (p *player) setNodeReady(ctx context.Context, at time.Duration, a scenario.SetNodeReady) error {
	node := p.nodes[a.Node]
	if node.health == a.Health {
		return idle("the node was already in that state")
	}
	err := p.changeHealth(ctx, node, history.HealthSet{Health: a.Health}, func(ctx context.Context) error { return p.sandbox.SetHealth(ctx, node.apiName, a.Health) })
	node.awaiting = &taintWait{planned: at, since: time.Now()}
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

// countsOnQuickTaints is false for a scenario whose times are to be taken as they stand: one that is
// played in virtual time, or was written for other timings, or for zones in which a taint may never come.
func (p *player) countsOnQuickTaints() bool {
	quick := scenario.Quick()
	written := quick.With(p.Scenario.Settings)
	return !p.info.Virtual && !p.Scenario.CountsNodes() &&
		written.GracePeriod == quick.GracePeriod && written.MonitorPeriod == quick.MonitorPeriod && written.EvictionRate == quick.EvictionRate
}

// holdForNodes waits for the failure taints that a step planned for that time may count on.
func (p *player) holdForNodes(ctx context.Context, next time.Duration) {
	if p.played.load.failed == 0 || !p.countsOnQuickTaints() {
		return
	}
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
