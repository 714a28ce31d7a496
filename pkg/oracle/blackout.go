package oracle

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/pkg/scenario"
)

// In a blackout every node has failed. Pods would have nowhere to go, so node lifecycle lifts its NoExecute taints.

// onEveryNode returns when something holds of every node of the cluster, if the scenario's are all that it has.
func (h History) onEveryNode(holds func(Node) spans) spans {
	if len(h.Steps) == 0 || h.Steps[0].Kind != (scenario.OnlyNodes{}).Kind() {
		return nil
	}
	var each []Interval
	for _, node := range h.Nodes {
		each = append(each, merged(holds(node))...)
	}
	return atLeast(len(h.Nodes), each)
}

func (h History) possibleBlackouts() spans {
	return h.onEveryNode(func(n Node) spans {
		failed := n.while(func(c HealthChange) bool { return c.Health != scenario.Ready })
		return append(failed, n.when(func(v NodeVersion) bool { return v.Deleted })...)
	})
}

// taintedInBlackout finds a time at which the node had a failure taint that node lifecycle had had time to lift.
func (h History) taintedInBlackout(node Node, t timing) (time.Duration, bool) {
	noticed := h.onEveryNode(func(n Node) (failed spans) {
		for i, change := range n.Health {
			if change.Health != scenario.Ready {
				failed = append(failed, Interval{change.At.To + h.Conditions.allowanceFor(change.Health) + t.slack, min(n.healthEnds(i).From, h.End)})
			}
		}
		return failed
	})
	clean := node.when(func(v NodeVersion) bool { return v.Deleted || len(failureTaints(v.Taints)) == 0 })
	for _, blackout := range noticed {
		// Kubernetes lifts the taints that it saw as its pass began, so one that the same pass asked for may stay.
		if slices.ContainsFunc(h.possibleBlackouts(), func(possible Interval) bool {
			onset := Interval{possible.From - t.slack, possible.From}
			return !possible.intersect(blackout).empty() && clean.overlaps(onset) && !clean.overlaps(instant(blackout.From))
		}) {
			continue
		}
		if tainted := merged(append(clean, t.downtime(h.Conditions.SilentAllowance+t.slack)...)).gaps(blackout); len(tainted) > 0 {
			return tainted[0].From, true
		}
	}
	return 0, false
}

func (r *rehearsal) liftInBlackout(node *scenario.NodeState) {
	if r.state.Blackout() {
		node.Taints = slices.DeleteFunc(node.Taints, func(t scenario.Taint) bool {
			return t.Effect == corev1.TaintEffectNoExecute && slices.Contains(failureKeys[:], t.Key)
		})
	}
}

// recordOtherNodes follows a change to one node that may have begun or ended a blackout.
func (r *rehearsal) recordOtherNodes(change scenario.Change) {
	for _, name := range r.state.OnlyNodes {
		if node := r.state.Node(name); node != change.Node && !node.Deleted() {
			r.recordNode(node, false)
		}
	}
}
