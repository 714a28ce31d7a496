package main

import (
	"slices"
	"time"
)

const (
	// timestampLoss is the fraction that timeAdded drops.
	timestampLoss = time.Second
	// recallLimit is how long after a taint has gone a delete can still come: a read of the node serves for a second.
	recallLimit = 1500 * time.Millisecond
)

// tally is what became of some pods. It is stricter than the oracle: no fault excuses a pod that was not due.
type tally struct {
	evicted, reprieved, lost int
	wrong                    []string
}

func (r *record) tally(nodes []string) (t tally) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range nodes {
		stays := r.taintStays(r.nodes[name])
		for _, p := range r.nodes[name].pods {
			tolerated := time.Duration(*p.tolerations[0].TolerationSeconds) * time.Second
			switch {
			case p.evicted == nil && stays[len(stays)-1].To.IsZero():
				t.lost++
			case p.evicted == nil:
				t.reprieved++
			case slices.ContainsFunc(stays, func(stay span) bool { return due(stay, tolerated, *p.evicted) }):
				t.evicted++
			default:
				t.wrong = append(t.wrong, p.name)
			}
		}
	}
	return t
}

// taintStays lists the spans for which the harness left a taint on a node. One that has not ended has no to.
func (r *record) taintStays(n *nodeRecord) (stays []span) {
	for _, v := range n.versions {
		switch at, ours := r.writes[v.version]; {
		case ours && len(v.taints) > 0:
			stays = append(stays, span{From: at.From})
		case ours:
			stays[len(stays)-1].To = at.To
		}
	}
	return stays
}

// due reports whether one stay of a taint explains an eviction.
func due(stay span, tolerated time.Duration, evicted span) bool {
	deadline := stay.From.Add(tolerated - timestampLoss)
	return !evicted.To.Before(deadline) && (stay.To.IsZero() || evicted.From.Before(stay.To.Add(recallLimit)))
}
