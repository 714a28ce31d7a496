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
	applier applier
	pods    map[*pod]struct{}
	// ready means that its own status says so, and awaitedUntil is the end of its time to report after a start.
	ready        bool
	awaitedUntil time.Time
	lift         lift
	// seenAt is when its last version came.
	seenAt time.Time
	// revision counts the changes of taints.
	revision int
	// listed is the last list that held it.
	listed int
	// check is the latest read of the Node from the API, since its taints changed.
	check *nodeCheck

	// record is the one that it holds, and written the last that was sent, recordWrites times with the same starts.
	record, written     *record
	recordWrites        int
	annotated, stamping bool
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
		c.listedOnce(&c.nodesListed)
	})
}

func (c *Controller) observeNode(seen *corev1.Node, how sighting) {
	n := c.node(seen.Name)
	if how.event == watch.Deleted {
		c.removeNode(n, how.at)
		return
	}
	if n.uid != seen.UID {
		for p := range n.pods {
			p.orphaned = nil
		}
		n.taints, n.lift = nil, lift{}
		c.taintsChanged(n, how.at)
	}
	taints, ready, told := noExecuteTaints(seen.Spec.Taints, how.at), isReady(seen), recordOn(seen)
	var owner applier
	if len(taints) > 0 {
		owner = applierOf(seen)
	}
	// Short of a sign to the contrary, a taint in a new list is the one that was known, as it is for Kubernetes.
	// An outage, though, would have restarted that.
	outage := (c.lost() || how.at.Before(c.reportsDue)) && n.mayHaveChanged(seen.ResourceVersion, owner)
	redated := false
	for i := range taints {
		t := &taints[i]
		old := taintOf(n.taints, t.key)
		if t.absentAt = n.seenAt; old == nil && marksFailure(t.key) && !ready {
			old = n.forerunner(t, &c.clock)
		}
		switch {
		// A failure taint also gets a new stamp when the other has taken its place meanwhile, so that is no sign.
		// Nor is a broken watch, while the server answers. A leader whose watch was whole may know better.
		case old != nil && !how.live() && marksFailure(t.key) && (!outage || !c.serverAwaySince(how.at.Add(-c.options.NodeGracePeriod))):
			t.follow(old)
			t.presumed = t.presumed || !t.stamp.Equal(old.stamp)
		case old != nil && !how.live() && (outage || t.renews(old)):
			t.followOverGap(old, &c.clock)
		case old != nil:
			t.follow(old)
		case !c.nodesListed:
			c.resumeTaint(t, seen, told)
		}
		n.trimPast(t)
		redated = t.heed(told.taint(t.key, how.at, &c.clock)) || redated
	}
	n.noteLift(taints, ready, how)
	changed := !sameTaints(taints, n.taints) || ready != n.ready && n.hasFailureTaint()
	n.exists, n.uid, n.version, n.listed, n.seenAt = true, seen.UID, seen.ResourceVersion, how.list, how.at
	n.taints, n.applier, n.ready, n.record, n.annotated = taints, owner, ready, told, len(seen.Annotations) > 0
	if redated && c.podsListed && c.nodesListed {
		c.resumePods(n, how.at)
	}
	if changed {
		c.taintsChanged(n, how.at)
	}
	c.scheduleStamp(n, how.at)
}

// trimPast forgets a form of a taint that has had too many: if it can, one that began and ended no pod's countdown.
func (n *node) trimPast(t *taint) {
	if len(t.past) <= maxForms {
		return
	}
	drop := 1
	for i := 1; i < len(t.past); i++ {
		if n.treatsAlike(t.past[i-1], t.past[i]) {
			drop = i
			break
		}
	}
	t.past = slices.Delete(slices.Clone(t.past), drop, drop+1)
}

func (n *node) treatsAlike(a, b form) bool {
	for p := range n.pods {
		if nodeLimit(p.tolerations, a).forever != nodeLimit(p.tolerations, b).forever {
			return false
		}
	}
	return true
}

// mayHaveChanged reports whether the taints may have been written between the cached version and another.
func (n *node) mayHaveChanged(version string, owner applier) bool {
	return version != n.version && !owner.idleSince(n.applier)
}

// removeNode lets the countdowns that are running run out, as Kubernetes does. No other begins.
func (c *Controller) removeNode(n *node, now time.Time) {
	for p := range n.pods {
		if d, ok := p.nodeDeadline(); ok {
			p.orphaned = &d
		}
	}
	n.exists, n.uid, n.taints, n.record, n.lift = false, "", nil, nil, lift{}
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
