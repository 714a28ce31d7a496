package judge

import (
	"slices"
	"time"
)

const strict requirementSet = 0

var (
	waiveTolerationUpdate = setOf(TolerationUpdate)
	waiveTaintChange      = setOf(TaintChange)
	waiveTimeAdded        = setOf(TimeAdded)
	waiveTolerationOrder  = setOf(TolerationOrder)
	waiveOverflow         = setOf(Overflow)
	waiveRetry            = setOf(Retry)
	waivePodIdentity      = setOf(PodIdentity)
	waiveEmptyEffect      = setOf(EmptyEffect)
	waiveAll              = ^strict
)

// possibleDeviations returns the waivers that can change when the pod may be evicted. No others are tried on it.
func (p *life) possibleDeviations() requirementSet {
	var possible requirementSet
	if p.namesake != nil {
		possible = p.namesake.deviations | waivePodIdentity | waiveTolerationUpdate | waiveTaintChange
	}
	if p.Budget {
		possible |= waiveBudget
	}
	if len(p.leftovers) > 0 {
		possible |= waiveDeviceResync | waiveOverflow | waiveEmptyEffect
	}
	if len(p.timing.refusals) > 0 {
		possible |= waiveRetry
	}
	if possible &^= waiveRecoveredNode; p.facesFailureTaint() {
		possible |= waiveRecoveredNode
	}
	for i := range p.views {
		graces := p.views[i].graces
		if len(graces) == 0 {
			continue
		}
		if possible.has(waiveTimeAdded) { // this is not its first view beside a taint
			possible |= waiveTolerationUpdate | waiveTaintChange
		}
		possible |= waiveTimeAdded
		if slices.ContainsFunc(graces, grace.hidden) {
			possible |= waiveTolerationOrder
		}
		if slices.ContainsFunc(graces, func(g grace) bool { return g.withEffect != nil }) {
			possible |= waiveEmptyEffect
		}
		if slices.ContainsFunc(graces, grace.overflows) {
			possible |= waiveOverflow
		}
	}
	return possible
}

// choices are the deadlines that a subject may hold.
type choices struct {
	// windows are the finite ones.
	windows spans
	// last is the latest of them all, which may be Never.
	last time.Duration
}

func (c *choices) allow(window Interval) {
	if window.From != Never {
		c.windows = append(c.windows, Interval{window.From, min(window.To, far)})
	}
	c.last = max(c.last, window.To)
}

var anyTimeOrNever = Interval{longAgo, Never}

// ownChoices are the deadlines that a subject may work out from this view alone.
// With a restart given, it counts every taint from then instead.
func (v *view) ownChoices(l requirementSet, t timing, restart *Interval) choices {
	pod := choices{last: Never}
	for i, taint := range v.node.taints {
		one := choices{last: longAgo}
		count := func(start Interval) { v.graces[i].offer(&one, v.startAt(start, t), l) }
		if restart != nil {
			count(*restart)
		} else {
			v.graces[i].offer(&one, v.startOf(&taint, t), l)
			if l.has(waiveTimeAdded) {
				if taint.grip != nil {
					count(taint.start) // from the binding, as for a node
				}
				count(t.link.hidden.learned(v.startAt(taint.appeared, t)))
				if outage := taint.restarted; outage != nil {
					count(Interval{outage.Started - t.grain, outage.Ready})
				}
			}
		}
		pod.windows = append(pod.windows, one.windows...)
		pod.last = min(pod.last, one.last)
	}
	// The earliest taint decides, so none can keep the pod past another's last choice.
	for i := range pod.windows {
		pod.windows[i].To = min(pod.windows[i].To, pod.last)
	}
	pod.windows = merged(pod.windows)
	return pod
}

// offer adds the deadlines that one taint may be given.
func (g grace) offer(c *choices, start Interval, l requirementSet) {
	c.allow(g.deadline(start))
	if l.has(waiveOverflow) && !g.forever && g.overflows() {
		c.allow(anyTimeOrNever)
	}
	if l.has(waiveEmptyEffect) && g.withEffect != nil {
		g.withEffect.offer(c, start, l)
	}
	if l.has(waiveTolerationOrder) && g.hidden() {
		grace{matched: true, shortest: *g.first, longest: *g.first}.offer(c, start, l)
	}
}

// hidden reports whether a finite toleration is listed before an infinite one.
func (g grace) hidden() bool { return g.forever && g.first != nil }

func (g grace) overflows() bool { return overflows(g.shortest) || overflows(g.longest) }

func overflows(seconds int64) bool { return seconds > maxSeconds || seconds < -maxSeconds }
