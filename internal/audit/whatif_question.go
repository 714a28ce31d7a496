package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/audit/rehearsal"
	"github.com/evictcheck/evictcheck/internal/text/spelling"
)

// Question is an outage to rehearse. Taints are put on Nodes, LostNodes and the nodes of LostZones fall silent, and ShutDownNodes shut down, all now.
type Question struct {
	Taints        []corev1.Taint `json:"taints,omitempty"`
	Nodes         []string       `json:"nodes,omitempty"`
	LostNodes     []string       `json:"lostNodes,omitempty"`
	LostZones     []string       `json:"lostZones,omitempty"`
	ShutDownNodes []string       `json:"shutDownNodes,omitempty"`
	// These are as in [rehearsal.Outage].
	ShutdownGrace, ReturnAfter, Longest time.Duration `json:"-"`
}

// Asked reports whether there is an outage.
func (q Question) Asked() bool {
	return len(q.Nodes)+len(q.LostNodes)+len(q.LostZones)+len(q.ShutDownNodes) > 0
}

// String completes "What if".
func (q Question) String() string {
	var changes []string
	for _, taint := range q.Taints {
		changes = append(changes, taint.ToString()+" is put on "+strings.Join(q.Nodes, ", "))
	}
	lost := slices.Clone(q.LostNodes)
	for _, zone := range q.LostZones {
		lost = append(lost, "the zone "+zone)
	}
	if len(lost) > 0 {
		changes = append(changes, "contact is lost with "+strings.Join(lost, ", "))
	}
	if len(q.ShutDownNodes) > 0 {
		changes = append(changes, "a shutdown takes "+strings.Join(q.ShutDownNodes, ", "))
	}
	if q.ReturnAfter > 0 {
		return strings.Join(changes, " and ") + " for " + q.ReturnAfter.String()
	}
	return strings.Join(changes, " and ")
}

const nodesAndPods = `"kubectl get nodes,pods -A -o json"`

func (s *survey) outageOf(q Question) (rehearsal.Outage, error) {
	outage := rehearsal.Outage{
		Taints: q.Taints, Tainted: q.Nodes, Lost: slices.Clone(q.LostNodes), ShutDown: q.ShutDownNodes,
		ShutdownGrace: q.ShutdownGrace, ReturnAfter: q.ReturnAfter, Longest: q.Longest,
	}
	for _, name := range slices.Concat(q.Nodes, q.LostNodes, q.ShutDownNodes) {
		if s.nodesNamed[name] != nil {
			continue
		}
		if meant := spelling.Closest(name, slices.Sorted(maps.Keys(s.nodesNamed))); meant != "" {
			return outage, fmt.Errorf("no Node named %q was read; did you mean %q?", name, meant)
		}
		return outage, fmt.Errorf("no Node named %q was read; use --cluster, or pipe in %s", name, nodesAndPods)
	}
	if i := slices.IndexFunc(q.Taints, isFailureTaint); i >= 0 {
		return outage, fmt.Errorf("%s follows a node's health, and Kubernetes takes it off a Ready node within seconds; ask with --lose-node", q.Taints[i].Key)
	}
	zones := s.zones()
	for _, zone := range q.LostZones {
		if len(zones) == 0 {
			return outage, fmt.Errorf("no Node that was read has the label %s, so there is no zone %q", corev1.LabelTopologyZone, zone)
		} else if zones[zone] == nil {
			return outage, fmt.Errorf("no Node that was read is in the zone %q; the zones are %s", zone, strings.Join(slices.Sorted(maps.Keys(zones)), ", "))
		}
		outage.Lost = append(outage.Lost, zones[zone]...)
	}
	slices.Sort(outage.Lost)
	outage.Lost = slices.Compact(outage.Lost)
	for _, name := range q.ShutDownNodes {
		if slices.Contains(outage.Lost, name) {
			return outage, fmt.Errorf("the node %s cannot both be lost and shut down", name)
		}
	}
	return outage, nil
}

// zones has the nodes under each name that today's label or the older one gives.
func (s *survey) zones() map[string][]string {
	zones := map[string][]string{}
	for _, node := range s.nodes {
		for _, label := range []string{corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone} {
			if zone := node.Node.Labels[label]; zone != "" {
				zones[zone] = append(zones[zone], node.Name)
			}
		}
	}
	return zones
}
