package evictor

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// The not-ready and unreachable taints only repeat what node lifecycle last knew of
// a node. After an outage that is old news: the node may be back, or about to say so.

// DefaultNodeGracePeriod is the default of kube-controller-manager's --node-monitor-grace-period.
const DefaultNodeGracePeriod = 50 * time.Second

// health is what holds a node's failure taints back.
type health struct {
	// ready means that the node's own status says so.
	ready bool
	// awaitedUntil is the end of its time to report.
	awaitedUntil time.Time
}

func (t taint) marksFailure() bool {
	return t.key == corev1.TaintNodeNotReady || t.key == corev1.TaintNodeUnreachable
}

func (n *node) hasFailureTaint() bool { return slices.ContainsFunc(n.taints, taint.marksFailure) }

func isReady(n *corev1.Node) bool {
	return slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// awaitFailedNodes is for the start. A node that is Ready and untainted then needs no wait:
// node lifecycle gives it the same time before it calls it unreachable.
func (c *Controller) awaitFailedNodes() {
	for _, n := range c.nodes {
		if n.exists && !n.ready || n.hasFailureTaint() {
			c.await(n)
		}
	}
}

// awaitAllNodes is for the end of an outage, which node lifecycle may hold against any node.
func (c *Controller) awaitAllNodes() {
	for _, n := range c.nodes {
		c.await(n)
	}
}

func (c *Controller) await(n *node) {
	now := c.clock.now()
	n.awaitedUntil = now.Add(c.options.NodeGracePeriod)
	if n.hasFailureTaint() {
		c.taintsChanged(n, now)
	}
}

// healthOf counts the wait from now while the API server is lost, since it will begin no sooner.
func (c *Controller) healthOf(n *node, now time.Time) health {
	if n.hasFailureTaint() && c.lost() {
		return health{ready: n.ready, awaitedUntil: now.Add(c.options.NodeGracePeriod)}
	}
	return n.health
}
