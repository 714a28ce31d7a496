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
	// held has what a subject may have in mind at each view.
	held []choices
}

func (p *life) allowance(waived requirementSet) *allowance {
	waived &= p.deviations
	a := p.cache[waived]
	if a == nil {
		if a = p.allowanceOfOne(waived); p.apart != nil {
			a = p.orApart(a, waived)
		}
		p.cache[waived] = a
	}
	return a
}

// allowanceOfOne is for a subject that sees all the pod's taints together.
func (p *life) allowanceOfOne(waived requirementSet) *allowance {
	w := weighing{life: p, waived: waived, active: p.among(waived)}
	for _, d := range slices.Backward(w.active) {
		if d.adds != nil && d.applies(p) {
			return new(d.adds(p, waived&^d.waiver))
		}
	}
	if p.cache == nil {
		p.cache = map[requirementSet]*allowance{}
		p.leave = leave{p.excused(mayBeLate, atAnyTime), p.excused(mayStay, nil), p.excused(mayBeRemoved, nil)}
	}
	a := w.weigh(atAnyTime, p.leave.late)
	if len(p.timing.refusals) > 0 {
		// What a subject may be trying depends on its pauses, and they on it. Too many pauses can only add tries.
		trying := p.tries(a)
		a = w.weigh(trying, p.excused(mayBeLate, trying))
	}
	return a
}

// leave is what the excuses grant a pod, whatever is waived.
type leave struct{ late, stay, removed spans }

var atAnyTime = spans{anyTimeOrNever}

// weighing is an allowance in the making.
type weighing struct {
	*life
	waived requirementSet
	active []*deviation
	// pauses is when the subject may be late, and held is as in the allowance, up to the view in hand.
	pauses spans
	held   []choices
}

func (w *weighing) weigh(trying, pauses spans) *allowance {
	w.pauses, w.held = pauses, make([]choices, len(w.views))
	var memories []func(int)
	for _, d := range w.active {
		if d.holds != nil {
			memories = append(memories, d.holds(w))
		}
	}
	may := append(make(spans, 0, len(w.views)), w.leave.removed...)
	staying := append(append(make(spans, 0, len(pauses)+len(w.views)+2), w.leave.stay...), pauses...)
	for i := range w.views {
		v, held := &w.views[i], &w.held[i]
		*held = w.ownChoices(v, nil)
		for _, remember := range memories {
			remember(i)
		}
		held.windows = bounded(merged(held.windows))
		for _, window := range held.windows {
			may = append(may, w.actingTime(window, v, w.pauses))
		}
		staying = append(staying, v.visible.intersect(Interval{longAgo, after(held.last, w.timing.slack)}))
	}
	may = merged(may)
	for _, d := range w.known {
		if d.forbids != nil && !w.waived.has(d.waiver) && d.applies(w.life) {
			may = d.forbids(w.life, may)
		}
	}
	overdue := merged(staying).endFrom(longAgo)
	return &allowance{may: w.withDelayed(w.withQueued(may)).within(Interval{longAgo, overdue}), overdue: overdue, trying: trying, held: w.held}
}

// ownChoices are the deadlines that a subject may work out from one view alone.
// With a restart given, it counts every taint from then instead.
func (w *weighing) ownChoices(v *view, restart *Interval) choices {
	pod := choices{last: Never}
	for i := range v.node.taints {
		taint, one := &v.node.taints[i], choices{last: longAgo}
		if restart != nil {
			one.offer(taint, v.graces[i], v.startAt(*restart, w.timing), w.active)
		} else {
			one.offer(taint, v.graces[i], v.startOf(taint, w.timing), w.active)
			for _, d := range w.active {
				if d.starts == nil {
					continue
				}
				for _, start := range d.starts(v, taint, w.timing) {
					one.offer(taint, v.graces[i], v.startAt(start, w.timing), w.active)
				}
			}
		}
		pod.windows, pod.last = append(pod.windows, one.windows...), min(pod.last, one.last)
	}
	// The earliest taint decides, so none can keep the pod past another's last choice.
	for i := range pod.windows {
		pod.windows[i].To = min(pod.windows[i].To, pod.last)
	}
	pod.windows = merged(pod.windows)
	return pod
}

// actingTime is when a subject may act on a window in a view. Lateness counts
// from the latest of the deadline, the change that caused it, and a pause's end.
func (p *life) actingTime(window Interval, v *view, pauses spans) Interval {
	due := pauses.endFrom(after(max(window.To, v.began.To), p.timing.slack))
	return Interval{window.From, due}.intersect(v.visible)
}

// uncancelled is when a subject would act that held those deadlines in a view, and never heard of another.
func (p *life) uncancelled(v *view, held choices) (may spans) {
	lasting := *v
	lasting.visible.To = Never
	for _, window := range held.windows {
		may = append(may, p.actingTime(window, &lasting, p.leave.late))
	}
	return merged(may)
}

// choices are the deadlines that a subject may hold.
type choices struct {
	// windows are the finite ones.
	windows spans
	// last is the latest of them all, which may be Never.
	last time.Duration
}

func (c *choices) allow(windows ...Interval) {
	for _, window := range windows {
		if window.From != Never {
			c.windows = append(c.windows, Interval{window.From, min(window.To, far)})
		}
		c.last = max(c.last, window.To)
	}
}

// offer allows the deadline that one taint gives, and those of each misreading, which may be misread in turn.
func (c *choices) offer(taint *activeTaint, g grace, start Interval, under []*deviation) {
	if c.allow(g.deadline(start)); g.FailsOver {
		c.allow(g.firstAlone(taint).deadline(start))
	}
	for i, d := range under {
		if d.misreads == nil {
			continue
		}
		if wrong, differs := d.misreads(taint, g); differs {
			c.offer(taint, wrong, start, under[:i])
		}
	}
}

// putOff lets a pod that is due go at any later time, or never.
func (c *choices) putOff() {
	if c.windows = merged(c.windows); len(c.windows) > 0 {
		c.allow(Interval{c.windows[0].From, Never})
	}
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
