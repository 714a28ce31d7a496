package judge

import (
	"slices"

	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// replaced-timer: the end of one eviction leaves the pod's next countdown alone. A subject that keeps one timer
// for each name may drop the newer one from its books as the older eviction ends, and can then never cancel it.
//
// It applies if a countdown began while a write to the pod's name was kept waiting, as its eviction was being refused, or as an
// earlier pod of its name fell due. The waiver lets that countdown run out whatever follows, and evict the pod or a later one of its name.
var replacedTimer = deviation{
	waiver:  setOf(oracle.ReplacedTimer),
	applies: func(p *life) bool { return p.lostTimer() || len(p.forerunnersWithLostTimers()) > 0 },
	brings: func(p *life) (theirs requirementSet) {
		if p.forerunner != nil {
			theirs = p.forerunner.deviations
		}
		for _, old := range p.forerunnersWithLostTimers() {
			theirs |= old.deviations
		}
		return theirs
	},
	adds: func(p *life, others requirementSet) allowance {
		a := *p.allowance(others)
		may := slices.Concat(a.may, p.lostDeadlines(others))
		// Such a timer deletes by name.
		for _, old := range p.forerunnersWithLostTimers() {
			may = append(may, old.lostDeadlines(others)...)
		}
		a.may = merged(may).upTo(a.overdue)
		return a
	},
	story: func(p *life, v *view) string {
		return p.cancellationStory(v) + "; that countdown had begun while an earlier eviction was under way"
	},
}

func (p *life) lostTimer() bool { return p.everSeen(p.armedInMidEviction) }

// namesRecalled bounds the look back, since a StatefulSet in a loop uses one name without end.
const namesRecalled = 8

func (p *life) forerunnersWithLostTimers() (found []*life) {
	for old, left := p.forerunner, namesRecalled; old != nil && left > 0; old, left = old.forerunner, left-1 {
		if old.lostTimer() {
			found = append(found, old)
		}
	}
	return found
}

// lostDeadlines are the times at which timers that could not be cancelled would act.
func (p *life) lostDeadlines(waived requirementSet) (may spans) {
	for i, held := range p.allowance(waived &^ retry.waiver).held { // One that has given up has no timer.
		if v := &p.views[i]; p.armedInMidEviction(v) {
			held.windows = held.windows.from(v.began.To) // A deadline that had passed got no timer.
			may = append(may, p.uncancelled(v, held)...)
		}
	}
	return may
}

// armedInMidEviction reports whether the view began a countdown while an earlier eviction may have been under way.
func (p *life) armedInMidEviction(v *view) bool {
	if !v.hasDeadline() || v.rule.To <= v.began.To {
		return false
	}
	// A write that was met shows an eviction, which goes by name and begins with a read. It may be a wrong one, or that of an earlier pod.
	return p.armedAsOneFellDue(v) || slices.ContainsFunc(p.timing.link.writes, func(f WriteFault) bool {
		hit, met := f.hit(p.Name)
		return met && f.Kind.Blocks() && v.began.To >= hit.At.From-p.timing.slack && v.began.From <= f.At.To+scenario.RetryAfter+p.timing.slack
	}) && (p.forerunner != nil || p.everSeen(func(earlier *view) bool { return len(earlier.graces) > 0 && earlier.began.To < v.began.To }))
}

// armedAsOneFellDue reports whether the countdown began just as an earlier pod of its name fell due, or as an eviction was refused.
func (p *life) armedAsOneFellDue(v *view) bool {
	justBefore := Interval{v.began.From - p.timing.slack, v.began.To}
	// A subject may have kept a deadline over a change, or handed it down with the name.
	fellDue := func(earlier *view) bool {
		return earlier.hasDeadline() && Interval{max(earlier.rule.From, earlier.began.From), earlier.due()}.overlaps(justBefore)
	}
	if slices.ContainsFunc(p.timing.refusals, justBefore.overlaps) && (p.namesake != nil || p.everSeen(fellDue)) {
		return true
	}
	for old, left := p.namesake, namesRecalled; old != nil && left > 0; old, left = old.namesake, left-1 {
		if old.everSeen(fellDue) {
			return true
		}
	}
	return false
}
