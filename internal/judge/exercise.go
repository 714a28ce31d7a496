package judge

import (
	"slices"
	"time"
)

// noticeable is how long a state must hold, or a wrong time differ from the
// right ones, for a run to count as having tested it.
const noticeable = time.Second

// testedByTimes returns the requirements that a wrong subject would have been caught breaking by its pods' times.
func (j *judgement) testedByTimes() (tested requirementSet) {
	for _, c := range checks {
		if c.tested != nil && slices.ContainsFunc(j.lives, func(p *life) bool { return c.tested(j, p) }) {
			tested |= setOf(c.requirement)
		}
	}
	for _, p := range j.lives {
		for _, d := range p.known {
			if (p.deviations &^ tested).has(d.waiver) && (p.tellsApart(d.waiver) || (d.tested != nil && d.applies(p) && d.tested(p))) {
				tested |= d.waiver
			}
		}
	}
	return tested
}

// leftOpen returns the requirements that a scenario may list without testing them.
func (j *judgement) leftOpen() (open requirementSet) {
	for _, d := range deviations {
		if d.leftOpen != nil && slices.ContainsFunc(j.lives, d.leftOpen) {
			open |= d.waiver
		}
	}
	return open
}

// forced reports whether the run would have caught a subject that kept the pod.
// A run goes on past its end for an eviction that was due by then.
func (p *life) forced() bool {
	overdue := p.allowance(strict).overdue
	if p.beatAChange() {
		return false
	}
	if _, evicted := p.eviction(); evicted && overdue < far && viewAt(p.views, overdue).due() <= p.timing.until {
		return true
	}
	return overdue < p.watchedUntil(p.timing.end)
}

// beatAChange reports whether the pod rightly went at a deadline that was being put off. The subject
// may not have heard of that yet, so the run shows nothing of what it would have made of it.
func (p *life) beatAChange() bool {
	at, evicted := p.eviction()
	if allowed := p.allowance(strict); evicted && allowed.may.overlaps(at) {
		next := allowed.held[indexOfViewAt(p.views, min(after(at.To, p.timing.slack), allowed.overdue))].windows
		return len(next) == 0 || next[0].From > at.To
	}
	return false
}

func (p *life) viewWhenOverdue() *view { return viewAt(p.views, p.allowance(strict).overdue) }

// protected reports whether the pod was there, and had to stay, for a noticeable part of that time.
func (p *life) protected(during Interval) bool {
	allowed := p.allowance(strict)
	during.To = min(during.To, p.stayedUntil(), allowed.overdue)
	return allowed.forbidsSome(during)
}

// forbidsSome reports whether the pod may not go for a noticeable part of that time.
func (a *allowance) forbidsSome(during Interval) bool {
	return slices.ContainsFunc(a.may.appendGaps(make(spans, 0, few), during), func(gap Interval) bool { return gap.To-gap.From >= noticeable })
}

// tellsApart reports whether a waiver allows some fate, within the run, that the rule does not.
func (p *life) tellsApart(waiver requirementSet) bool {
	rule, waived := p.allowance(strict), p.allowance(waiver)
	watched := Interval{longAgo, p.watchedUntil(p.timing.end)}
	if p.beatAChange() {
		watched.To = p.stayedUntil()
	}
	if p.forced() && waived.overdue > after(rule.overdue, noticeable) {
		return true
	}
	return slices.ContainsFunc(waived.may, func(window Interval) bool { return rule.forbidsSome(window.intersect(watched)) })
}
