package judge

import (
	"slices"
	"time"
)

// allowance is when a pod may be evicted, under some waivers.
type allowance struct {
	// may is the instants at which it may go, and overdue the last at which it may still be there.
	may     spans
	overdue time.Duration
	// trying is when a subject may be sending deletes.
	trying spans
	// held has an entry for each view.
	held []heldDeadlines
}

// heldDeadlines is what a subject that has reached a view may have in mind.
type heldDeadlines struct {
	choices
	// abandoned means that a refusal has made it give up.
	abandoned bool
	// bypassed indexes older views whose deadlines this one does not keep, but
	// which a subject still holds if it never saw this one.
	bypassed []int
}

func (p *life) allowance(l requirementSet) *allowance {
	l &= p.deviations
	if a := p.cache[l]; a != nil {
		return a
	}
	var a *allowance
	if l.has(waiveStaleView) && p.stale != nil {
		a = p.staleAllowance(l)
	} else if a = p.allowanceIf(l, spans{anyTimeOrNever}); len(p.timing.refusals) > 0 {
		// What a subject may be trying depends on its pauses, and they on it. Too many pauses can only add tries.
		a = p.allowanceIf(l, p.tries(a))
	}
	if p.apart != nil {
		a = p.orApart(a, l)
	}
	if p.cache == nil {
		p.cache = map[requirementSet]*allowance{}
	}
	p.cache[l] = a
	return a
}

// tries is when a subject may be trying to evict the pod: from a deadline, for as long as it sees what gave it.
func (p *life) tries(a *allowance) (trying spans) {
	for i, held := range a.held {
		if len(held.windows) > 0 {
			trying = append(trying, p.views[i].visible.intersect(Interval{held.windows[0].From, Never}))
		}
	}
	return merged(trying)
}

func (p *life) allowanceIf(l requirementSet, trying spans) *allowance {
	a := &allowance{held: make([]heldDeadlines, len(p.views)), trying: trying}
	inherited, pauses := p.inherited(l), p.excused(mayBeLate, trying)

	// staying is when the pod may rightly still be there.
	staying := append(slices.Grow(p.excused(mayStay, nil), len(pauses)+len(p.views)), pauses...)
	a.may = p.excused(mayBeRemoved, nil)
	var down, refused spans
	if l.has(waiveRetry) {
		down, refused = p.excused(mayBeLate, nil), merged(slices.Clone(p.timing.refusals))
	}
	counted := false
	for i := range p.views {
		v, held := &p.views[i], &a.held[i]
		held.choices = v.ownChoices(l, p.timing, nil)
		// A cancellation ends whatever countdown the name had.
		if counted && len(held.windows) == 0 && !p.timing.mayGoUnseen(instant(v.held.From), instant(v.held.To)) {
			inherited = nil
		}
		counted = counted || (v.hasDeadline() && p.timing.link.hidden.endFrom(v.held.From) <= v.held.To)
		if l.has(waiveTolerationUpdate | waiveTaintChange | waiveRetry) {
			p.carryOver(a.held, i, l, pauses)
		}
		p.inherit(held, v, inherited, pauses)
		if l.has(waivePodIdentity) && len(held.windows) > 0 && p.passesForNamesake(v) {
			held.last = Never
		}
		if l.has(waiveDeviceResync) {
			p.actOnLeftovers(held, v, l)
		}
		if l.has(waiveRetry) {
			p.abandonIfRefused(held, v, down, refused)
		}
		if p.Budget && l.has(waiveBudget) {
			held.heldBack()
		}
		held.windows = bounded(merged(held.windows))

		for _, window := range held.windows {
			a.may = append(a.may, p.actingTime(window, v, pauses))
		}
		staying = append(staying, v.visible.intersect(Interval{longAgo, after(held.last, p.timing.slack)}))
	}
	if (p.deviations &^ l).has(waiveRecoveredNode) && p.bound() {
		a.may = p.spareRecovered(a.may)
	}
	a.overdue = merged(staying).endFrom(longAgo)
	a.may = p.withDelayed(p.withQueued(merged(a.may))).within(Interval{longAgo, a.overdue})
	return a
}

// actingTime is when a subject may act on a window in a view. Lateness counts
// from the latest of the deadline, the change that caused it, and a pause's end.
func (p *life) actingTime(window Interval, v *view, pauses spans) Interval {
	due := pauses.endFrom(after(max(window.To, v.began.To), p.timing.slack))
	return Interval{window.From, due}.intersect(v.visible)
}

// maxWindows keeps the cost of a long scenario in step with its length.
const maxWindows = 64

// bounded joins the last windows of a pod that has too many, which only allows more.
func bounded(windows spans) spans {
	if len(windows) <= maxWindows {
		return windows
	}
	windows[maxWindows-1].To = windows[len(windows)-1].To
	return windows[:maxWindows]
}
