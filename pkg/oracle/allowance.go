package oracle

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// life is one pod, ready to be judged.
type life struct {
	Pod
	views     []view
	timing    timing
	until     time.Duration
	daemonSet bool
	// namesake is the pod whose name this one took within the slack, if any.
	namesake *life
	cache    map[leniency]*allowance
}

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

func (p *life) allowance(l leniency) *allowance {
	if a := p.cache[l]; a != nil {
		return a
	}
	a := &allowance{held: make([]heldDeadlines, len(p.views))}
	inherited := p.inherited(l)
	firstTry := Never
	for i := range p.views {
		a.held[i].choices = p.views[i].ownChoices(l, p.timing, nil)
		if windows := a.held[i].windows; len(windows) > 0 {
			firstTry = min(firstTry, max(windows[0].From, p.views[i].visible.From))
		}
	}
	if len(inherited) > 0 {
		firstTry = min(firstTry, inherited[0].From)
	}
	pauses := p.timing.pauses(firstTry)

	// Each excuse is a span in which the pod may rightly still be there.
	excuses := append(spans{{longAgo, p.Versions[0].At.To + p.timing.slack}}, pauses...)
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
		if p.anythingGoes(v) {
			a.may = append(a.may, v.visible)
		}
		excused := v.visible
		if !v.mayBeKept() {
			excused.To = min(excused.To, after(held.last, p.timing.slack))
		}
		excuses = append(excuses, excused)
	}
	a.overdue = merged(excuses).endFrom(longAgo)
	a.may = merged(a.may).within(Interval{longAgo, a.overdue})

	if p.cache == nil {
		p.cache = map[leniency]*allowance{}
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

// anythingGoes reports whether something other than the subject may rightly delete the pod.
func (p *life) anythingGoes(v *view) bool {
	neverBound := p.Versions[len(p.Versions)-1].Node == ""
	return v.node.deleted || (p.daemonSet && (v.pod.phase == corev1.PodFailed || neverBound))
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
