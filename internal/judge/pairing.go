package judge

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// This file pairs a pod's states with its node's, to make its views.

// maxSkipped keeps the cost of a dense burst of changes in step with its size.
const maxSkipped = 8

// noNode is the life of an unbound pod's node.
var noNode = []nodeState{{at: instant(longAgo)}}

// lag is when a subject goes on believing in a state of the pod, or of its node, that has ended.
type lag struct{ pods, nodes spans }

// pairing is a view before it is worked out: the indexes of its states, and when it may first and last be seen.
type pairing struct {
	pod, node int
	visible   Interval
}

func (a pairing) compare(b pairing) int {
	return cmp.Or(cmp.Compare(a.visible.From, b.visible.From), a.pod-b.pod, a.node-b.node)
}

// viewsOf returns a pod's views, each after all that can lead to it.
func viewsOf(states []podState, nodes holders, t timing, behind lag) []view {
	pairs, taints := make([]pairing, 0, 4*few), 0
	for p := range states {
		node := statesOf(nodes, states[p].node)
		nodeBelieved := func(n int) time.Duration { return after(behind.nodes.endFrom(nodeEnd(node, n).To), t.slack) }
		podBelieved := after(behind.pods.endFrom(podEnd(states, p).To), t.slack)
		oldest := sort.Search(len(node), func(n int) bool { return nodeBelieved(n) >= states[p].at.From })
		for n := oldest; n < len(node) && node[n].at.From <= podBelieved; n++ {
			pairs = append(pairs, pairing{p, n, Interval{max(states[p].at.From, node[n].at.From), min(podBelieved, nodeBelieved(n))}})
			taints += len(node[n].taints)
		}
	}
	slices.SortFunc(pairs, pairing.compare)
	// The views share one allocation for their graces, and as far as it goes one for their links.
	views, graces, links := make([]view, len(pairs)), make([]grace, taints), make([]int, 0, max(len(pairs)-1, 0))
	for i, pair := range pairs {
		v, p, n := &views[i], pair.pod, pair.node
		node := statesOf(nodes, states[p].node)
		*v = view{pod: &states[p], node: &node[n], podIndex: p, nodeIndex: n, began: latest(states[p].at, node[n].at), visible: pair.visible}
		v.held = Interval{v.began.To, min(podEnd(states, p).From, nodeEnd(node, n).From)}
		v.graces, graces = graces[:len(v.node.taints)], graces[len(v.node.taints):]
		v.applyRule(t)

		// A subject comes here from the view with either state one older, or skips those too.
		from := make([]int, 0, 2*(1+maxSkipped))
		for _, older := range [...]pairing{{pod: p - 1, node: n}, {pod: p, node: n - 1}} {
			if older.pod < 0 || older.node < 0 || states[older.pod].node != v.pod.node {
				continue
			}
			older.visible.From = max(states[older.pod].at.From, node[older.node].at.From)
			if j, found := slices.BinarySearchFunc(pairs[:i], older, pairing.compare); found {
				from = append(append(from, j), views[j].from[max(len(views[j].from)-maxSkipped, 0):]...)
			}
		}
		slices.Sort(from)
		from = slices.DeleteFunc(slices.Compact(from), func(j int) bool { return views[j].visible.To < v.visible.From })
		links = append(links[len(links):], from...)
		v.from = links
	}
	return views
}

func statesOf(nodes holders, name string) []nodeState {
	if states := nodes[name]; states != nil {
		return states
	}
	return noNode
}

// podEnd is when the ith state gave way to the next, and nodeEnd is the same for a node.
func podEnd(states []podState, i int) Interval {
	if i+1 < len(states) {
		return states[i+1].at
	}
	return instant(Never)
}

func nodeEnd(states []nodeState, i int) Interval {
	if i+1 < len(states) {
		return states[i+1].at
	}
	return instant(Never)
}
