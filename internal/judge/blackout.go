package judge

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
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

// noticedBlackouts is when node lifecycle had had time to see that every node had failed.
func (h History) noticedBlackouts(t timing) spans {
	return h.onEveryNode(func(n Node) (failed spans) {
		for i, change := range n.Health {
			if change.Health != scenario.Ready {
				failed = append(failed, Interval{change.At.To + h.Conditions.allowanceFor(change.Health) + t.slack, min(n.healthEnds(i).From, h.End)})
			}
		}
		return failed
	})
}

func (n Node) withoutFailureTaint() spans {
	return n.when(func(v NodeVersion) bool { return v.Deleted || len(failureTaints(v.Taints)) == 0 })
}

// taintedAtOnset reports whether the node got its taint as the blackout began. Kubernetes lifts
// the taints that it saw as its pass began, so one that the same pass asked for may stay.
func (h History) taintedAtOnset(node Node, blackout Interval, t timing) bool {
	clean := node.withoutFailureTaint()
	return !clean.overlaps(instant(blackout.From)) && slices.ContainsFunc(h.possibleBlackouts(), func(possible Interval) bool {
		return !possible.intersect(blackout).empty() && clean.overlaps(Interval{possible.From - t.slack, possible.From})
	})
}

// taintedInBlackout finds a time at which the node had a failure taint that node lifecycle had had time to lift.
func (h History) taintedInBlackout(node Node, t timing) (time.Duration, bool) {
	excused := merged(append(node.withoutFailureTaint(), t.downtime(h.Conditions.SilentAllowance+t.slack)...))
	for _, blackout := range h.noticedBlackouts(t) {
		if tainted := excused.gaps(blackout); len(tainted) > 0 && !h.taintedAtOnset(node, blackout, t) {
			return tainted[0].From, true
		}
	}
	return 0, false
}

// blackoutUnheeded reports whether no node shows that node lifecycle held back in a blackout. That race could explain it, or a fault.
func (h History) blackoutUnheeded(t timing) bool {
	return slices.ContainsFunc(h.noticedBlackouts(t), func(blackout Interval) bool {
		return !slices.ContainsFunc(h.Nodes, func(n Node) bool { return !h.taintedAtOnset(n, blackout, t) })
	})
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
