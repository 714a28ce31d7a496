package evictor

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// node is what the controller keeps of a Node. It also stands for a Node that
// does not exist, as long as pods are bound to that name.
type node struct {
	ticket
	name    string
	exists  bool
	uid     types.UID
	version string
	taints  []taint
	pods    map[*pod]struct{}
	// revision counts the changes of taints.
	revision int
	// changed is when the last of those was seen.
	changed time.Time
	// listed is the last list that held it.
	listed int
	// check is the latest read of the Node from the API, since its taints changed.
	check *nodeCheck

	stamping bool
	// stampedVersion is a version that needs no further try at stamping.
	stampedVersion string
	stampFailure   failure
}

func (c *Controller) nodeFeed() feed {
	return newFeed(c, "nodes", c.observeNode, func(list int) {
		for _, n := range c.nodes {
			if n.exists && n.listed != list {
				c.removeNode(n, wallClock())
			}
		}
		c.nodesListed = true
	})
}

func (c *Controller) observeNode(seen *corev1.Node, how sighting) {
	n := c.node(seen.Name)
	if how.event == watch.Deleted {
		c.removeNode(n, how.at)
		return
	}
	taints := noExecuteTaints(seen.Spec.Taints, how.at)
	replaced := n.uid != seen.UID
	for i := range taints {
		t := &taints[i]
		t.found = !how.live() && t.stamp.IsZero()
		if old := slices.IndexFunc(n.taints, func(old taint) bool { return old.key == t.key }); old >= 0 && !replaced {
			t.succeed(n.taints[old], !how.live(), how.at)
		}
	}
	changed := replaced || !sameTaints(taints, n.taints)
	if changed {
		c.noteStripped(n.taints, taints)
	}
	n.exists, n.uid, n.version, n.listed, n.taints = true, seen.UID, seen.ResourceVersion, how.list, taints
	if changed {
		n.changed = how.at
		c.taintsChanged(n, how.at)
		c.recallAwaited(n, how.at)
	}
	c.scheduleStamp(n, how.at)
}

// removeNode cancels the node's countdowns: its pods are the pod garbage collector's.
func (c *Controller) removeNode(n *node, now time.Time) {
	c.noteStripped(n.taints, nil)
	n.exists, n.uid, n.taints = false, "", nil
	c.taintsChanged(n, now)
	c.scheduleStamp(n, now)
	c.dropIfUnused(n)
}

func (c *Controller) taintsChanged(n *node, now time.Time) {
	n.revision++
	n.check = nil
	for p := range n.pods {
		c.scheduleChanged(p, now)
	}
}

func (c *Controller) node(name string) *node {
	n := c.nodes[name]
	if n == nil {
		n = &node{name: name, pods: map[*pod]struct{}{}}
		c.nodes[name] = n
	}
	return n
}

func (c *Controller) dropIfUnused(n *node) {
	if !n.exists && len(n.pods) == 0 {
		delete(c.nodes, n.name)
	}
}
