package audit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
	"github.com/evictcheck/evictcheck/internal/audit/stock"
)

// health is the state of the nodes, zone by zone, as node lifecycle counts it.
type health struct {
	ready int
	zones map[zone]stock.Outage
}

type zone struct{ region, name string }

func zoneOf(node *manifest.Node) zone {
	return zone{node.Labels[corev1.LabelTopologyRegion], node.Labels[corev1.LabelTopologyZone]}
}

// healthOf takes the nodes named in lost to have failed too.
func healthOf(nodes []*manifest.Object, lost []string) health {
	h := health{zones: map[zone]stock.Outage{}}
	for _, o := range nodes {
		z := h.zones[zoneOf(o.Node)]
		z.ZoneNodes++
		if !o.Node.Failed() && !slices.Contains(lost, o.Name) {
			h.ready++
		} else if z.ZoneUnready++; !slices.ContainsFunc(o.Node.Taints, isFailureTaint) {
			z.Queued++
		}
		h.zones[zoneOf(o.Node)] = z
	}
	return h
}

// around describes the surroundings of a failed node that has no taint for it yet.
func (h health) around(node *manifest.Node) stock.Outage {
	outage := h.zones[zoneOf(node)]
	outage.ReadyNodes, outage.Queued = h.ready, max(outage.Queued-1, 0)
	return outage
}

func isFailureTaint(taint corev1.Taint) bool { return isNoExecute(taint) && isFailureKey(taint.Key) }

// failureOf is the taint that a failed node has, or should have.
func failureOf(node *manifest.Node) corev1.Taint {
	if node.Ready.Status == corev1.ConditionFalse {
		return stock.NoExecute(corev1.TaintNodeNotReady)
	}
	return stock.NoExecute(corev1.TaintNodeUnreachable)
}
