package judge

import (
	"slices"
	"time"
)

// noticeable is how long a state must hold, or a wrong time differ from the
// right ones, for a run to count as having tested it.
const noticeable = time.Second

// exercisedBy returns the timing requirements that a wrong subject would have been caught breaking.
func exercisedBy(h History, lives []*life) requirementSet {
	firstTaint := Never
	for _, rule := range h.TaintRules {
		for _, v := range rule.Versions {
			firstTaint = min(firstTaint, v.At.To)
		}
	}
	for _, node := range slices.Concat(h.Nodes, h.Devices) {
		if i := slices.IndexFunc(node.Versions, func(v NodeVersion) bool { return len(v.Taints) > 0 }); i >= 0 {
			firstTaint = min(firstTaint, node.Versions[i].At.To)
		}
	}
	var exercised requirementSet
	for _, p := range lives {
		exercised |= p.exercisedCore(firstTaint) | p.exercisedWait()
		for _, waiver := range (p.deviations &^ exercised).members() {
			if p.tellsApart(waiver) {
				exercised |= waiver
			}
		}
	}
	return exercised
}

func (p *life) exercisedCore(firstTaint time.Duration) requirementSet {
	var exercised requirementSet
	rule := p.allowance(strict)
	if p.forced() {
		if viewAt(p.views, rule.overdue).untolerated() {
			exercised |= setOf(Untolerated)
		} else {
			exercised |= setOf(TolerationSeconds)
		}
	}
	if p.exercisesResync() {
		exercised |= setOf(Resync)
	}
	alive := Interval{longAgo, min(p.stayedUntil(), rule.overdue)}
	protected := func(during Interval) bool {
		return slices.ContainsFunc(rule.may.gaps(during.intersect(alive)), func(gap Interval) bool {
			return gap.To-gap.From >= noticeable
		})
	}
	for i := range p.views {
		v := &p.views[i]
		switch {
		case v.held.empty():
		case v.hasDeadline():
			if protected(v.held) {
				exercised |= setOf(TolerationSeconds)
			}
			if due := v.due(); due > v.held.To && !exercised.has(setOf(Cancellation)) && protected(Interval{due, after(due, noticeable)}) && !viewAt(p.views, due).hasDeadline() {
				exercised |= setOf(Cancellation)
			}
		case len(v.node.taints) > 0:
			if protected(v.held) {
				exercised |= setOf(InfiniteToleration)
			}
		case protected(v.held.intersect(Interval{firstTaint, Never})):
			exercised |= setOf(NoCollateral)
		}
	}
	return exercised
}

// tellsApart reports whether a waiver allows some fate, within the run, that the rule does not.
func (p *life) tellsApart(waiver requirementSet) bool {
	rule, waived := p.allowance(strict), p.allowance(waiver)
	watched := Interval{longAgo, p.watchedUntil(p.timing.end)}
	if p.forced() && waived.overdue > after(rule.overdue, noticeable) {
		return true
	}
	for _, window := range waived.may.within(watched) {
		for _, gap := range rule.may.gaps(window) {
			if gap.To-gap.From >= noticeable {
				return true
			}
		}
	}
	return false
}
