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
	health
	name    string
	exists  bool
	uid     types.UID
	version string
	taints  []taint
	applier applier
	pods    map[*pod]struct{}
	// revision counts the changes of taints.
	revision int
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
	return newFeed(c, "nodes", &c.nodeLink, c.observeNode, func(list int) {
		for _, n := range c.nodes {
			if n.exists && n.listed != list {
				c.removeNode(n, c.clock.now())
			}
		}
		if !c.nodesListed {
			c.awaitFailedNodes()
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
	taints := noExecuteTaints(seen.Spec.Taints, how.at, &c.clock)
	replaced, ready := n.uid != seen.UID, isReady(seen)
	var owner applier
	if len(taints) > 0 {
		owner = applierOf(seen)
	}
	gap := !how.live() && n.mayHaveChanged(seen.ResourceVersion, owner)
	for i := range taints {
		t := &taints[i]
		if old := slices.IndexFunc(n.taints, func(old taint) bool { return old.key == t.key }); old >= 0 && !replaced {
			t.succeed(n.taints[old], gap, how.at, &c.clock)
		}
	}
	changed := replaced || !sameTaints(taints, n.taints) || ready != n.ready && n.hasFailureTaint()
	n.exists, n.uid, n.version, n.listed = true, seen.UID, seen.ResourceVersion, how.list
	n.taints, n.applier, n.ready = taints, owner, ready
	if changed {
		c.taintsChanged(n, how.at)
	}
	c.scheduleStamp(n, how.at)
}

// mayHaveChanged reports whether the taints may have been written between the cached version and another.
func (n *node) mayHaveChanged(version string, owner applier) bool {
	return version != n.version && !owner.idleSince(n.applier)
}

// removeNode cancels the node's countdowns: its pods are the pod garbage collector's.
func (c *Controller) removeNode(n *node, now time.Time) {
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
