package history

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// played reports whether a scenario made the objects. Otherwise all that is known of them is what was seen.
func (s Setting) played() bool { return s.APINodes != nil }

// admitNodes gives the history every node that was seen, under its own name.
func (b *builder) admitNodes(events []Event) {
	for _, e := range events {
		if seen, ok := e.What.(NodeSeen); ok && b.node(seen.Name) == nil {
			b.nodes[seen.Name], b.h.Nodes = len(b.h.Nodes), append(b.h.Nodes, judge.Node{Name: seen.Name})
		}
	}
}

// followHealth reads from the Ready condition what a scenario would have known from its steps.
func followHealth(node *judge.Node, seen NodeSeen, version judge.NodeVersion) {
	now := judge.HealthChange{At: version.At, Health: scenario.Ready, Shutdown: version.ShuttingDown}
	last := judge.HealthChange{Health: scenario.Ready}
	if n := len(node.Health); n > 0 {
		last = node.Health[n-1]
	}
	if i := slices.IndexFunc(seen.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady }); i >= 0 {
		switch seen.Status.Conditions[i].Status {
		case corev1.ConditionTrue:
		case corev1.ConditionFalse:
			now.Health = scenario.NotReady
		case corev1.ConditionUnknown:
			now.Health = scenario.Silent
		}
	}
	if now.Health != last.Health || now.Shutdown != last.Shutdown {
		node.Health = append(node.Health, now)
	}
}
