package evictor

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// longestUnwatched is how long a taint may go unobserved and still be taken for the same
// one. It could have been removed and added again meanwhile, and late is safer than early.
const longestUnwatched = 10 * time.Minute

// Start is when the countdown of one taint began.
type Start struct {
	Node    string    `json:"node"`
	NodeUID types.UID `json:"nodeUID"`
	Key     string    `json:"key"`
	Value   string    `json:"value,omitempty"`
	At      time.Time `json:"at"`
}

// Stripped returns the starts of the taints whose stamps get stripped, newest
// first. Unless they are kept elsewhere, they are lost with this process.
func (c *Controller) Stripped() []Start {
	c.mu.Lock()
	var starts []Start
	for _, n := range c.nodes {
		for _, t := range n.taints {
			if t.stripped {
				starts = append(starts, Start{Node: n.name, NodeUID: n.uid, Key: t.key, Value: t.value, At: t.start.UTC()})
			}
		}
	}
	c.mu.Unlock()
	slices.SortFunc(starts, func(a, b Start) int {
		return cmp.Or(b.At.Compare(a.At), cmp.Compare(a.Node, b.Node), cmp.Compare(a.Key, b.Key))
	})
	return starts
}

// StrippedNews receives when [Controller.Stripped] may have a new answer.
func (c *Controller) StrippedNews() <-chan struct{} { return c.strippedNews }

// Recall continues the countdowns that another process last saw running at
// lastSeen. What this one has seen for itself counts for more. Call it once synced, before acting.
func (c *Controller) Recall(starts []Start, lastSeen time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := wallClock()
	for _, s := range starts {
		n := c.nodes[s.Node]
		if n == nil || n.uid != s.NodeUID {
			continue
		}
		i := slices.IndexFunc(n.taints, func(t taint) bool { return t.key == s.Key && t.value == s.Value })
		if i < 0 || s.At.IsZero() {
			continue
		}
		switch t := &n.taints[i]; {
		case t.found && t.stamp.IsZero() && s.At.Before(t.start) && t.start.Sub(lastSeen) <= longestUnwatched:
			t.start, t.found, t.stripped = s.At, false, true
			c.taintsChanged(n, now)
			c.log.Info("Recalled countdown", "node", n.name, "taint", t.key, "start", s.At.UTC())
		case t.wantedStamp().Equal(s.At.Truncate(time.Second)):
			t.stripped = true
		}
	}
}

// noteStripped is told of a node's taints before and after a change.
func (c *Controller) noteStripped(before, after []taint) {
	isStripped := func(t taint) bool { return t.stripped }
	if slices.ContainsFunc(before, isStripped) || slices.ContainsFunc(after, isStripped) {
		signal(c.strippedNews)
	}
}
