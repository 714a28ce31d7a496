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

// recollection is what another process knew of a node's taints when it last looked.
type recollection struct {
	starts   []Start
	lastSeen time.Time
}

// Recall continues the countdowns that another process last saw running at lastSeen. Call it once synced.
func (c *Controller) Recall(starts []Start, lastSeen time.Time) {
	byNode := map[string][]Start{}
	for _, s := range starts {
		byNode[s.Node] = append(byNode[s.Node], s)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	now := wallClock()
	c.awaited = map[string]recollection{}
	for name, starts := range byNode {
		n := c.nodes[name]
		if n != nil {
			c.recall(n, recollection{starts, lastSeen}, now)
		}
		// A start that is newer than all that was seen of the node shows that the cache is behind.
		starts = slices.DeleteFunc(starts, func(s Start) bool { return n != nil && !s.At.After(n.changed) })
		if len(starts) > 0 {
			c.awaited[name] = recollection{starts, lastSeen}
		}
	}
}

// recallAwaited is for a node whose taints have just changed.
func (c *Controller) recallAwaited(n *node, now time.Time) {
	if r, ok := c.awaited[n.name]; ok {
		delete(c.awaited, n.name)
		c.recall(n, r, now)
	}
}

func (c *Controller) recall(n *node, r recollection, now time.Time) {
	for _, s := range r.starts {
		i := slices.IndexFunc(n.taints, func(t taint) bool { return t.key == s.Key && t.value == s.Value })
		if i < 0 || n.uid != s.NodeUID || s.At.IsZero() {
			continue
		}
		t := &n.taints[i]
		// A later start is always believed: the taint may have come anew during a gap in the watch.
		believed := s.At.After(t.start) || t.found && t.start.Sub(r.lastSeen) <= longestUnwatched
		switch {
		case t.wantedStamp().Equal(s.At.Truncate(time.Second)):
			t.stripped = true
		case believed && (t.stamp.IsZero() || t.stamp.Equal(t.ours)):
			t.start, t.found, t.stripped, t.inherited = earlier(s.At, now), false, true, !t.stamp.IsZero()
			c.taintsChanged(n, now)
			c.scheduleStamp(n, now)
			c.log.Info("Recalled countdown", "node", n.name, "taint", t.key, "start", t.start.UTC())
		}
	}
	c.noteStripped(nil, n.taints)
}

// noteStripped is told of a node's taints before and after a change.
func (c *Controller) noteStripped(before, after []taint) {
	isStripped := func(t taint) bool { return t.stripped }
	if slices.ContainsFunc(before, isStripped) || slices.ContainsFunc(after, isStripped) {
		signal(c.strippedNews)
	}
}
