package judge

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/rule"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// flapping-node: while a node is not Ready, one failure taint (not-ready or unreachable) that takes the other's
// place goes on with its countdown. Otherwise a node that swaps between the two is never emptied.
//
// It applies to a pod that had a countdown at such a swap. The waiver allows a new countdown from the swap.
// The functions below carry the countdown over, which is part of the rule and needs no waiver.
var flappingNode = deviation{
	waiver:  setOf(oracle.FlappingNode),
	applies: graceTest(tookOver).ever,
	starts: func(v *view, taint *activeTaint, t timing) spans {
		if taint.took == nil {
			return nil
		}
		return spans{v.ownStartOf(taint, t)}
	},
	// A subject that still waits for the node after its start may go at either time.
	leftOpen: func(p *life) bool {
		return graceTest(tookOver).ever(p) && p.facesFailureTaint() && merged(p.whileNodeAwaited()).overlaps(instant(p.stayedUntil()))
	},
	story: graceTest(tookOver).tell(func(taint *activeTaint, _ grace) string {
		return taint.name() + " took the other failure taint's place at " + clock(taint.appeared.To) +
			", so the countdown from " + clock(taint.took.start.To) + " goes on"
	}),
}

// succession is the countdown that a failure taint took over: that of the first since the node failed.
type succession struct{ start, appeared Interval }

func tookOver(taint *activeTaint, _ grace) bool { return taint.took != nil }

func otherFailureTaint(t Taint) Taint {
	return Taint{Key: failureKeys[1-slices.Index(failureKeys[:], t.Key)], Effect: corev1.TaintEffectNoExecute}
}

// succeed gives a failure taint that has just been added the countdown of the other, if it takes its place.
func (n *nodeTracker) succeed(taint *activeTaint, version NodeVersion) {
	if !marksFailure(*taint) || n.current().deleted {
		return
	}
	other, standing := otherFailureTaint(taint.Taint).Key, n.current().taints
	gone, removed := n.removed[other]
	i := slices.IndexFunc(standing, func(t activeTaint) bool { return t.Key == other })
	if i >= 0 {
		gone.activeTaint = standing[i]
	} else if !removed || !n.timing.mayGoUnseen(gone.at, version.At) {
		return
	}
	around := Interval{version.At.From - n.timing.slack, version.At.To + n.timing.slack}
	// Node lifecycle swaps the taints of no other node.
	if version.ByStep && !n.node.while(func(c HealthChange) bool { return c.Health != scenario.Ready }).overlaps(around) {
		return
	}
	if taint.took = gone.took; taint.took == nil {
		taint.took = &succession{gone.allowedStart(), gone.appeared}
	}
	if taint.awayUntil = max(taint.awayUntil, gone.awayUntil); taint.restarted == nil {
		taint.restarted = gone.restarted
	}
	// A subject that did not see the swap cannot know that the node stayed down.
	if _, away := n.timing.missedUntil(version.At); away || i < 0 || n.timing.link.nodesUnwatched.overlaps(version.At) ||
		n.node.while(func(c HealthChange) bool { return c.Health == scenario.Ready }).overlaps(around) {
		taint.mayCountAlone()
	}
}

// mayCountAlone is for when a subject may not know what the taint took over.
func (a *activeTaint) mayCountAlone() {
	if a.took != nil {
		a.took = &succession{a.took.start.hull(a.allowedStart()), a.took.appeared.hull(a.appeared)}
	}
}

// goesOn reports whether the pod had a countdown for the taint to take over.
func (v *view) goesOn(taint *activeTaint) bool {
	if taint.took == nil {
		return false
	}
	before := graceFor(otherFailureTaint(taint.Taint), v.pod.tolerations)
	return !before.Forever || before.FailsOver
}

// firstAppeared is when the taint came, or the one whose countdown it goes on with.
func (v *view) firstAppeared(taint *activeTaint) Interval {
	if v.goesOn(taint) {
		return taint.took.appeared
	}
	return taint.appeared
}

// inheritedStart narrows a taint's own start to that of the countdown which goes on, if one does. A pod that
// tolerated the other taint for longer may keep that deadline, as far as a new countdown would reach.
func (v *view) inheritedStart(taint *activeTaint, own Interval, t timing) Interval {
	if !v.goesOn(taint) {
		return own
	}
	other := otherFailureTaint(taint.Taint)
	before, now := graceFor(other, v.pod.tolerations), graceFor(taint.Taint, v.pod.tolerations)
	start := v.startAt(taint.took.start, t)
	start.To = max(start.To, v.pod.limitedBy(taint.Taint), v.pod.limitedBy(other), v.pod.doubtedUntil(taint))
	spare := min(max(max(before.Longest, 0)-max(now.Shortest, 0), 0), rule.MostSeconds)
	if start.To = min(own.To, after(start.To, time.Duration(spare)*time.Second)); before.FailsOver {
		start.To = own.To
	}
	return Interval{min(start.From, own.From), start.To}
}

// onlySwaps reports whether a write that made those edits left the node with a failure taint and did nothing else.
func onlySwaps(before, now nodeState, edits []taintEdit) bool {
	return slices.ContainsFunc(before.taints, marksFailure) && slices.ContainsFunc(now.taints, marksFailure) &&
		!slices.ContainsFunc(edits, func(e taintEdit) bool { return !slices.Contains(failureKeys[:], e.key) })
}

// swapped reports whether failure taints only took each other's place, while a countdown ran.
func swapped(before, now *view) bool {
	return !edited(before, now) && before.rule.To >= now.began.From && now.node.changes-before.node.changes == now.node.swaps-before.node.swaps
}
