package judge

import (
	"time"
)

// view is a pod's state beside a state of its node, as a subject could see them.
//
// Pods and nodes come through separate watches, each up to the slack behind. So
// a subject may pair states that never held together: a pod bound just after a
// taint went can be seen beside that taint. Pairing all states that come within
// the slack of each other also spares us from ordering writes whose intervals overlap.
type view struct {
	pod  *podState
	node *nodeState
	// podIndex and nodeIndex order the views of one pod.
	podIndex, nodeIndex int
	// from indexes the older views from which a subject may come straight to this one.
	from []int
	// began is when the later of the two states did.
	began Interval
	// visible is when a subject may act on this view, and held is when it surely was the truth.
	visible, held Interval
	// graces has an entry for each of the node's taints.
	graces []grace
	// rule is the pod's deadline, with no waiver, and decisive indexes the taint that gives it.
	rule     Interval
	decisive int
}

func (v *view) applyRule(t timing) {
	v.rule, v.decisive = instant(Never), -1
	for i := range v.node.taints {
		v.graces[i] = v.node.taints[i].graceOf(v.pod.tolerations)
		deadline := v.deadlineFrom(i, t)
		if deadline.To < v.rule.To {
			v.decisive = i
		}
		v.rule = Interval{min(v.rule.From, deadline.From), min(v.rule.To, deadline.To)}
	}
}

// deadlineFrom is the window that the ith taint gives.
func (v *view) deadlineFrom(i int, t timing) Interval {
	return v.graces[i].deadline(v.startOf(&v.node.taints[i], t))
}

func (v *view) startOf(taint *activeTaint, t timing) Interval {
	if taint.grip != nil {
		return taint.start
	}
	return v.inheritedStart(taint, v.ownStartOf(taint, t), t)
}

// ownStartOf is for a node's taint, as if none had gone before it.
func (v *view) ownStartOf(taint *activeTaint, t timing) Interval {
	start := v.startAt(taint.allowedStart(), t)
	return Interval{start.From, max(start.To, v.pod.limitedBy(taint.Taint), v.pod.doubtedUntil(taint))}
}

// startAt holds a taint's start back until the pod's binding.
func (v *view) startAt(start Interval, t timing) Interval {
	return latest(start, t.asStamped(v.pod.bound))
}

func (v *view) untolerated() bool { return v.rule.To == longAgo }

func (v *view) hasDeadline() bool { return v.rule.To != Never }

// due is the latest deadline, or the view's beginning if that has passed.
func (v *view) due() time.Duration {
	if since := v.node.unchangedSince; since != nil {
		return max(v.rule.To, v.pod.at.To, *since)
	}
	return max(v.rule.To, v.began.To)
}

func (v *view) finished() bool { return finished(v.pod.phase) }

// retired reports whether the pod has finished, other than for a taint that is still there.
func (v *view) retired() bool {
	for i, taint := range v.node.taints {
		if v.pod.rejected != nil && taint.grip == nil && !v.graces[i].Matched && taint.appeared.To <= v.pod.rejected.From {
			return false
		}
	}
	return v.finished()
}

// viewAt returns the newest view that had surely begun by t, or else the first.
func viewAt(views []view, t time.Duration) *view { return &views[indexOfViewAt(views, t)] }

func indexOfViewAt(views []view, t time.Duration) (found int) {
	for i := range views {
		v, newest := &views[i], &views[found]
		if v.began.To <= t && (v.podIndex > newest.podIndex || (v.podIndex == newest.podIndex && v.nodeIndex > newest.nodeIndex)) {
			found = i
		}
	}
	return found
}
