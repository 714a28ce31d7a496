package oracle

import (
	"slices"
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
	var recent []int
	for i := range p.views {
		v, held := &p.views[i], &a.held[i]
		recent = slices.DeleteFunc(recent, func(j int) bool { return p.views[j].visible.To < v.visible.From })
		if len(held.windows) > 0 {
			for _, j := range recent {
				if v.follows(&p.views[j]) {
					p.carry(held, v, &a.held[j], &p.views[j], l, pauses)
				}
			}
		}
		recent = append(recent, i)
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

// carry lets a subject keep the deadlines of an earlier view, or start counting
// afresh, as far as the waivers explain it. A view with no countdown gets
// nothing, so that no waiver hides a missed cancellation.
func (p *life) carry(held *heldDeadlines, v *view, before *heldDeadlines, earlier *view, l leniency, pauses spans) {
	held.abandoned = held.abandoned || before.abandoned
	edited := earlier.pod.edits != v.pod.edits
	retainted := earlier.node.changes != v.node.changes && len(before.windows) > 0
	waived := (edited && l.has(waiveTolerationUpdate)) || (retainted && l.has(waiveTaintChange))
	moved := (edited || retainted) && earlier.rule != v.rule
	if v.untolerated() || (moved && !waived) || !l.has(waiveTolerationUpdate|waiveTaintChange) {
		return
	}
	for _, window := range before.windows {
		if p.actingTime(window, earlier, pauses).To >= v.visible.From {
			held.allow(window)
		}
	}
	if waived {
		changed := p.timing.asStamped(v.began)
		afresh := v.ownChoices(l, p.timing, &changed)
		for _, window := range afresh.windows {
			held.allow(window)
		}
	}
}

// inherited are the deadlines that the pod's namesake had when it went.
func (p *life) inherited(l leniency) spans {
	if p.namesake == nil || !l.has(waivePodIdentity) {
		return nil
	}
	removal, _ := p.namesake.removal()
	handOver := Interval{removal.At.From, p.Versions[0].At.To}
	var windows spans
	for i, held := range p.namesake.allowance(l).held {
		if p.namesake.views[i].visible.overlaps(handOver) {
			windows = append(windows, held.windows...)
		}
	}
	// A deadline that had passed falls due as the new pod appears, and not again at each later change.
	born := p.Versions[0].At
	for i := range windows {
		windows[i] = latest(windows[i], born)
	}
	return merged(windows)
}

// inherit adds the namesake's windows that are still open. They may come before
// the pod's own deadline or stand in for it, but never shelter an untolerated pod.
func (p *life) inherit(held *heldDeadlines, v *view, inherited, pauses spans) {
	for _, window := range inherited {
		switch {
		case pauses.endFrom(after(window.To, p.timing.slack)) < v.visible.From:
		case v.untolerated():
			held.windows = append(held.windows, window)
		default:
			held.allow(window)
		}
	}
}

func (p *life) abandonIfRefused(held *heldDeadlines, v *view) {
	from := v.visible.From
	if !held.abandoned {
		from = Never
		down := p.timing.downtime(p.timing.slack)
		for _, window := range held.windows {
			trying := p.actingTime(window, v, down)
			if slices.ContainsFunc(p.timing.refusals, trying.overlaps) {
				from = min(from, trying.From)
			}
		}
	}
	if from != Never {
		held.abandoned = true
		held.allow(Interval{from, Never})
	}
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
