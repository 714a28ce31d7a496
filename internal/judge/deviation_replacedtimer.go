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
// The same goes for a countdown that is running when such a one runs out.
var replacedTimer = deviation{
	waiver:  setOf(oracle.ReplacedTimer),
	applies: func(p *life) bool { return p.lostTimer() || len(p.forerunnersSinceALostTimer()) > 0 },
	brings: func(p *life) (theirs requirementSet) {
		if p.forerunner != nil {
			theirs = p.forerunner.deviations
		}
		for _, old := range p.forerunnersSinceALostTimer() {
			theirs |= old.deviations
		}
		return theirs
	},
	adds: func(p *life, others requirementSet) allowance {
		a := *p.allowance(others)
		var lost spans
		// Such a timer deletes by name.
		for _, one := range append(p.forerunnersSinceALostTimer(), p) {
			lost = one.addLostDeadlines(lost, others)
		}
		a.may = merged(slices.Concat(a.may, lost)).upTo(a.overdue)
		return a
	},
	story: func(p *life, v *view) string {
		return p.cancellationStory(v) + "; that countdown had begun while an earlier eviction was under way"
	},
}

func (p *life) lostTimer() bool { return p.everSeen(p.armedInMidEviction) }

// namesRecalled bounds the look back, since a StatefulSet in a loop uses one name without end.
const namesRecalled = 8

// forerunnersSinceALostTimer lists the oldest first.
func (p *life) forerunnersSinceALostTimer() []*life {
	var recalled []*life
	for old := p.forerunner; old != nil && len(recalled) < namesRecalled; old = old.forerunner {
		recalled = append(recalled, old)
	}
	slices.Reverse(recalled)
	if first := slices.IndexFunc(recalled, (*life).lostTimer); first >= 0 {
		return recalled[first:]
	}
	return nil
}

// addLostDeadlines adds the times at which timers that could not be cancelled would act.
// When one does, the end of that eviction loses the timer that the name has then.
func (p *life) addLostDeadlines(lost spans, waived requirementSet) spans {
	for i, held := range p.allowance(waived &^ retry.waiver).held { // One that has given up has no timer.
		if v := &p.views[i]; p.armedInMidEviction(v) || v.hasDeadline() && lost.overlaps(v.visible) {
			held.windows = held.windows.from(v.began.To) // A deadline that had passed got no timer.
			lost = merged(append(lost, p.uncancelled(v, held)...))
		}
	}
	return lost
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
	// An eviction by name that hit the pod as it came shows a deadline, whichever way the subject got that.
	if at, evicted := p.eviction(); evicted && p.namesake != nil && at.overlaps(Interval{v.began.From, v.began.To + p.timing.slack}) {
		return true
	}
	for old, left := p.namesake, namesRecalled; old != nil && left > 0; old, left = old.namesake, left-1 {
		if old.everSeen(fellDue) {
			return true
		}
	}
	return false
}
