package runner

import (
	"context"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/history"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

func (p *player) addTaint(ctx context.Context, at time.Duration, a scenario.AddTaint) error {
	node, taint := p.nodes[a.Node], p.apiTaint(a.Taint)
	node.taints = append(node.taints, taint)
	return p.editTaints(ctx, at, node, func(taints []corev1.Taint) []corev1.Taint { return withTaint(taints, taint) })
}

func (p *player) removeTaint(ctx context.Context, at time.Duration, a scenario.RemoveTaint) error {
	node := p.nodes[a.Node]
	named := func(t corev1.Taint) bool { return t.Key == a.Key && (a.Effect == "" || t.Effect == a.Effect) }
	node.taints = slices.DeleteFunc(node.taints, named)
	return p.editTaints(ctx, at, node, func(taints []corev1.Taint) []corev1.Taint { return slices.DeleteFunc(taints, named) })
}

func (p *player) setTaints(ctx context.Context, at time.Duration, a scenario.SetTaints) error {
	node := p.nodes[a.Node]
	old := node.taints
	node.taints = nil
	for _, taint := range a.Taints {
		node.taints = append(node.taints, p.apiTaint(taint))
	}
	return p.editTaints(ctx, at, node, func(taints []corev1.Taint) []corev1.Taint {
		taints = slices.DeleteFunc(taints, func(t corev1.Taint) bool { return indexOfTaint(old, t) >= 0 })
		for _, taint := range node.taints {
			taints = withTaint(taints, taint)
		}
		return taints
	})
}

// editTaints writes under an optimistic lock, so that others' taints and stamps survive.
func (p *player) editTaints(ctx context.Context, at time.Duration, node *playedNode, edit func([]corev1.Taint) []corev1.Taint) error {
	nodes := p.sharing.CoreV1().Nodes()
	err := untilNoConflict(func() error {
		current, err := nodes.Get(ctx, node.apiName, metav1.GetOptions{})
		if err != nil {
			return err
		}
		before, suited := current.ResourceVersion, suitsHealth(current, node.health)
		current.Spec.Taints = edit(current.Spec.Taints)
		sent := time.Now()
		written, err := nodes.Update(ctx, current, metav1.UpdateOptions{})
		if err != nil {
			return err
		}
		if written.ResourceVersion != before {
			p.did(history.Wrote{UID: written.UID, Version: written.ResourceVersion}, sent)
		}
		if suited && !suitsHealth(written, node.health) && node.health != scenario.Ready {
			node.awaiting = &taintWait{planned: at, since: sent} // node lifecycle must put it back
		}
		return nil
	})
	if err != nil || p.info.NotReadyAllowance == 0 || loadOf(p.Scenario).failed == 0 {
		return err
	}
	return p.readTimeAdded(ctx, node)
}

var nullTimeAdded = regexp.MustCompile(`"timeAdded":\s*null`)

// readTimeAdded looks at the raw JSON, since decoding hides the difference between null and absent.
func (p *player) readTimeAdded(ctx context.Context, node *playedNode) error {
	raw, err := p.target.Client().CoreV1().RESTClient().Get().Resource("nodes").Name(node.apiName).
		SetHeader("Accept", "application/json").DoRaw(ctx)
	if nullTimeAdded.Match(raw) {
		p.did(history.NullTimeAdded(node.apiName), time.Now())
	}
	return err
}

func (p *player) apiTaint(taint scenario.Taint) corev1.Taint {
	written := corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect}
	if taint.TimeAdded != nil {
		written.TimeAdded = &metav1.Time{Time: p.ClusterStart().Add(*taint.TimeAdded + p.Held).Truncate(time.Second)}
	}
	return written
}

func indexOfTaint(taints []corev1.Taint, like corev1.Taint) int {
	return slices.IndexFunc(taints, func(t corev1.Taint) bool { return t.MatchTaint(&like) })
}

func withTaint(taints []corev1.Taint, taint corev1.Taint) []corev1.Taint {
	if i := indexOfTaint(taints, taint); i >= 0 {
		taints[i] = taint
		return taints
	}
	return append(taints, taint)
}
