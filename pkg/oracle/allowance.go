package oracle

import (
	"slices"
	"time"
)

// allowance is when a pod may be evicted, under some waivers.
type allowance struct {
	// may is the instants at which it may go, and overdue the last at which it may still be there.
	may     spans
	overdue time.Duration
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
	a := &allowance{held: make([]heldDeadlines, len(p.views))}
	inherited := p.inherited(l)
	trying := slices.Clone(inherited)
	for i := range p.views {
		a.held[i].choices = p.views[i].ownChoices(l, p.timing, nil)
		if windows := a.held[i].windows; len(windows) > 0 {
			trying = append(trying, Interval{max(windows[0].From, p.views[i].visible.From), Never})
		}
	}
	pauses := p.excused(mayBeLate, merged(trying))

	// staying is when the pod may rightly still be there.
	staying := append(p.excused(mayStay, nil), pauses...)
	a.may = p.excused(mayBeRemoved, nil)
	counted := false
	for i := range p.views {
		v, held := &p.views[i], &a.held[i]
		// A cancellation ends whatever countdown the name had.
		if counted && len(held.windows) == 0 && !p.timing.mayGoUnseen(instant(v.held.From), instant(v.held.To)) {
			inherited = nil
		}
		counted = counted || (v.hasDeadline() && !v.held.empty())
		if l.has(waiveTolerationUpdate | waiveTaintChange | waiveRetry) {
			p.carryOver(a.held, i, l, pauses)
		}
		p.inherit(held, v, inherited, pauses)
		if l.has(waiveRetry) {
			p.abandonIfRefused(held, v)
		}
		held.windows = bounded(merged(held.windows))

		for _, window := range held.windows {
			a.may = append(a.may, p.actingTime(window, v, pauses))
		}
		staying = append(staying, v.visible.intersect(Interval{longAgo, after(held.last, p.timing.slack)}))
	}
	a.overdue = merged(staying).endFrom(longAgo)
	a.may = merged(a.may).within(Interval{longAgo, a.overdue})

	if p.cache == nil {
		p.cache = map[requirementSet]*allowance{}
	}
	p.cache[l] = a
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
