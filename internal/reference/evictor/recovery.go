package evictor

import "time"

// The not-ready and unreachable taints only repeat what node lifecycle last knew of
// a node. After an outage that is old news: the node may be back, or about to say so.

const (
	// DefaultNodeGracePeriod is the default of kube-controller-manager's --node-monitor-grace-period.
	DefaultNodeGracePeriod = 50 * time.Second
	// heartbeatTimeout is how long a kubelet waits for an answer. A server that is slower hears from no node.
	heartbeatTimeout = 10 * time.Second
	// maxWaits bounds the waits for one pod. It gets another only if the API server was away when the last one ended.
	maxWaits = 3
)

// wait is the time that a pod's failed node is given to report, once the pod is due.
type wait struct {
	until time.Time
	count int
	// granted means that it gets no other.
	granted bool
}

// awaitFailedNodes is for the start. A node that is Ready and untainted then needs no wait:
// node lifecycle gives it the same time before it calls it unreachable.
func (c *Controller) awaitFailedNodes() {
	now := c.clock.now()
	for _, n := range c.nodes {
		if n.exists && !n.ready || n.hasFailureTaint() {
			n.awaitedUntil = now.Add(c.options.NodeGracePeriod)
			c.taintsChanged(n, now)
		}
	}
}

// regained marks the end of an outage, which node lifecycle may hold against any node.
func (c *Controller) regained() {
	c.reportsDue = c.clock.now().Add(c.options.NodeGracePeriod)
}

// awaitReport holds back the pods that are due for their node's failure, if it may have had no chance to report.
// It is called when the API server has just answered, and later trouble does not add to the wait.
func (c *Controller) awaitReport(n *node, now time.Time) {
	until := c.reportsDue
	if c.lost() {
		until = now.Add(c.options.NodeGracePeriod)
	}
	if !until.After(now) || !n.hasFailureTaint() {
		return
	}
	for p := range n.pods {
		if !p.wait.granted && p.dueForFailure(now) {
			p.wait = wait{until: until, count: p.wait.count + 1, granted: true}
			c.schedule(p, now)
		}
	}
}

// renewWaits is for a read of the node that got no answer.
func (n *node) renewWaits() {
	for p := range n.pods {
		p.wait.granted = p.wait.count >= maxWaits
	}
}

// dueForFailure leaves the waits out.
func (p *pod) dueForFailure(now time.Time) bool {
	for i := range p.node.taints {
		if t := &p.node.taints[i]; marksFailure(t.key) {
			if d, ok := p.deadlineFor(t); ok && !d.at.After(now) {
				return true
			}
		}
	}
	return false
}
