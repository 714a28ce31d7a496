package cluster

import (
	"context"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// checkCIDRs leaves at least half of the free pod CIDRs for real Nodes. A simulated Node cannot decline
// one, and one of its own from outside the cluster's range would keep the controller manager from starting.
func (t *Target) checkCIDRs(ctx context.Context, nodes []corev1.Node) error {
	var held []netip.Prefix
	for _, node := range nodes {
		held = append(held, prefixes(node.Spec.PodCIDRs)...)
	}
	if len(held) == 0 {
		return nil
	}
	managers, err := list(ctx, t.client.CoreV1().Pods(metav1.NamespaceSystem).List, "component=kube-controller-manager")
	if err != nil {
		return fmt.Errorf("looking for the controller manager's pod: %w", err)
	}
	var args []string
	for _, pod := range managers.Items {
		for _, c := range pod.Spec.Containers {
			args = slices.Concat(args, c.Command, c.Args)
		}
	}
	switch free, known := freeCIDRs(held, rangesIn(args, "--cluster-cidr="), rangesIn(args, "--service-cluster-ip-range=")); {
	case !known:
		t.hazard(hazardCIDRs, "up to %d simulated Nodes (--max-nodes) would each hold a pod CIDR, and the cluster does not show how many are free; "+
			"a real Node that gets none cannot start pods", t.info.MaxNodes)
	case free/2 < minNodes:
		t.hazard(hazardCIDRs, "only %d pod CIDRs are free, and each simulated Node holds one; a real Node that gets none cannot start pods", free)
	case free/2 < t.info.MaxNodes && !t.options.accepts(hazardCIDRs):
		t.info.MaxNodes = free / 2
		t.say("Only %d pod CIDRs are free, so at most %d simulated Nodes will exist at once", free, t.info.MaxNodes)
	}
	return nil
}

// freeCIDRs counts them in the range that has the fewest. The allocator hands out none that overlaps the Services' range.
func freeCIDRs(held, ranges, services []netip.Prefix) (free int, known bool) {
	free = math.MaxInt
	for _, whole := range ranges {
		inside := slices.DeleteFunc(slices.Clone(held), func(p netip.Prefix) bool { return !whole.Overlaps(p) })
		if len(inside) == 0 {
			return 0, false // Something else hands them out.
		}
		blocks := func(p netip.Prefix) int { return 1 << min(max(inside[0].Bits()-p.Bits(), 0), 30) }
		left := blocks(whole) - len(inside)
		for _, reserved := range services {
			if whole.Overlaps(reserved) {
				left -= blocks(reserved)
			}
		}
		free = min(free, max(left, 0))
	}
	return free, len(ranges) > 0
}

func rangesIn(args []string, flag string) []netip.Prefix {
	for _, arg := range args {
		if value, found := strings.CutPrefix(arg, flag); found {
			return prefixes(strings.Split(value, ","))
		}
	}
	return nil
}

func prefixes(texts []string) (valid []netip.Prefix) {
	for _, text := range texts {
		if p, err := netip.ParsePrefix(text); err == nil {
			valid = append(valid, p)
		}
	}
	return valid
}
