package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
)

// The defaults at which node lifecycle takes a zone for unhealthy.
const (
	unhealthyCount = 3
	unhealthyShare = 0.55
)

// nodeState is what node lifecycle cares about in a Node.
type nodeState struct {
	// zoneless Nodes, which include the simulated ones, make up one zone.
	zoneless bool
	// counted Nodes decide whether a zone is healthy.
	counted bool
	ready   bool
	// tainted means that it has a NoExecute taint for its failure.
	tainted bool
}

func stateOf(node *corev1.Node) nodeState {
	_, uncounted := node.Labels[mark.UncountedLabel]
	zoneLabels := []string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaZone, corev1.LabelFailureDomainBetaRegion}
	return nodeState{
		zoneless: !slices.ContainsFunc(zoneLabels, func(key string) bool { return node.Labels[key] != "" }),
		counted:  !uncounted,
		ready: slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}),
		tainted: slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
			return t.Effect == corev1.TaintEffectNoExecute && (t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable)
		}),
	}
}

// waiting means that the Node is in line for a taint, in the simulated Nodes' zone.
func (s nodeState) waiting() bool { return s.zoneless && !s.ready && !s.tainted }

// census sums up a cluster's Nodes. All but tainted count only those that node lifecycle counts.
type census struct {
	all, ready                int
	zoneless, zonelessUnready int
	// tainted is every zoneless Node that has its taint.
	tainted int
}

func (c *census) add(s nodeState, n int) {
	count := func(total *int, applies bool) {
		if applies {
			*total += n
		}
	}
	count(&c.all, s.counted)
	count(&c.ready, s.counted && s.ready)
	count(&c.zoneless, s.counted && s.zoneless)
	count(&c.zonelessUnready, s.counted && s.zoneless && !s.ready)
	count(&c.tainted, s.zoneless && s.tainted)
}

// halted says why node lifecycle would, by design, hold back a simulated Node's taint.
func (c census) halted() string {
	switch {
	case c.all > 0 && c.ready == 0:
		return "no real Node is Ready, so node lifecycle taints none"
	case c.zonelessUnready >= unhealthyCount && float64(c.zonelessUnready) >= unhealthyShare*float64(c.zoneless):
		return "so many real Nodes are not Ready that node lifecycle holds back its taints"
	}
	return ""
}

// forgetful means that turns may be wasted. Node lifecycle keeps forgetting a zone
// that has no counted Node, and then queues its tainted Nodes all over again.
func (c census) forgetful() bool { return c.zoneless == 0 && c.tainted > 0 }
