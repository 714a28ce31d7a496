package judge

import (
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// time-added: a restart of the subject does not reset a countdown, and a taint that came while it was down counts from
// its timeAdded. A subject that saw a node's taint come may count from then, and an undated taint may start again at a restart.
//
// It applies to any pod beside a NoExecute taint. The waiver lets a subject ignore timeAdded: it may count
// from when it first saw the pod beside the taint, and again from each of its own starts.
var timeAdded = deviation{
	waiver:  setOf(oracle.TimeAdded),
	applies: func(p *life) bool { return p.taintedViews() > 0 },
	starts: func(v *view, taint *activeTaint, t timing) spans {
		starts := spans{firstSight(v, taint, t)}
		if taint.grip != nil {
			starts = append(starts, taint.start) // held back until the binding, as a node's is
		}
		if outage := taint.restarted; outage != nil {
			starts = append(starts, Interval{outage.Started - t.grain, outage.Ready})
		}
		return starts
	},
	// A node's taint that came with an old timeAdded may count from either time.
	leftOpen: graceTest(func(taint *activeTaint, _ grace) bool {
		return taint.grip == nil && taint.noticed > after(taint.start.To, noticeable)
	}).ever,
	story: func(p *life, v *view) string {
		if v.decisive < 0 {
			return v.why()
		}
		// A restart played no part for a pod that went within a countdown from the first sight.
		taint := &v.node.taints[v.decisive]
		unbroken := v.graces[v.decisive].deadline(firstSight(v, taint, p.timing))
		if taint.restarted == nil || p.stayedUntil() <= after(unbroken.To, p.timing.slack) {
			return v.why()
		}
		return v.why() + ", whatever the restart at " + clock(taint.restarted.Killed)
	},
}

// firstSight is when a subject may first have seen the pod beside the taint, or beside the one whose countdown it took over.
func firstSight(v *view, taint *activeTaint, t timing) Interval {
	return t.link.hidden.learned(v.startAt(v.firstAppeared(taint), t))
}
