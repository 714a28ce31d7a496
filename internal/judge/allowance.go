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

// allowances are those of a pod that have been worked out. Most pods need only the rule's.
type allowances struct {
	rule   *allowance
	waived map[requirementSet]*allowance
	leave  *leave
}

func (p *life) allowance(waived requirementSet) *allowance {
	if waived &= p.deviations; waived == strict {
		if p.cache.rule == nil {
			p.cache.rule = p.orApart(p.allowanceOfOne(strict), strict)
		}
		return p.cache.rule
	}
	a := p.cache.waived[waived]
	if a == nil {
		if a = p.orApart(p.allowanceOfOne(waived), waived); p.cache.waived == nil {
			p.cache.waived = map[requirementSet]*allowance{}
		}
		p.cache.waived[waived] = a
	}
	return a
}

// allowanceOfOne is for a subject that sees all the pod's taints together.
func (p *life) allowanceOfOne(waived requirementSet) *allowance {
	active := p.among(waived)
	for _, d := range slices.Backward(active) {
		if d.adds != nil && d.applies(p) {
			return new(d.adds(p, waived&^d.waiver))
		}
	}
	w := &weighing{life: p, waived: waived, active: active, made: allowance{trying: atAnyTime}, held: make([]choices, len(p.views))}
	if w.weigh(p.leave().late); len(p.timing.refusals) > 0 {
		// What a subject may be trying depends on its pauses, and they on it. Too many pauses can only add tries.
		w.made.trying = p.tries(&w.made)
		if pauses := p.excused(mayBeLate, w.made.trying); !slices.Equal(pauses, w.pauses) {
			w.weigh(pauses)
		}
	}
	return &w.made
}

// leave is what the excuses grant a pod, whatever is waived.
type leave struct{ late, stay, removed spans }

func (p *life) leave() *leave {
	if p.cache.leave == nil {
		var owed party = p.duty(atAnyTime)
		p.cache.leave = &leave{excused(owed, mayBeLate), excused(owed, mayStay), excused(owed, mayBeRemoved)}
	}
	return p.cache.leave
}

var atAnyTime = spans{anyTimeOrNever}

// weighing is an allowance in the making.
type weighing struct {
	*life
	waived requirementSet
	active []*deviation
	// pauses is when the subject may be late, and held is as in the allowance, up to the view in hand.
	pauses spans
	held   []choices
	made   allowance
}

func (w *weighing) weigh(pauses spans) {
	w.pauses = pauses
	memories := make([]func(int), 0, few)
	for _, d := range w.active {
		if d.holds != nil {
			memories = append(memories, d.holds(w))
		}
	}
	// One allocation serves for may and, as far as it goes, for each view's windows in turn.
	tainted := w.taintedViews()
	room := make(spans, 2*tainted+len(w.active))
	may, room := append(room[:0:tainted], w.leave().removed...), room[tainted:tainted]
	staying := append(append(make(spans, 0, 4*few), w.leave().stay...), pauses...)
	for i := range w.views {
		v, held := &w.views[i], &w.held[i]
		*held = choices{windows: room}
		w.choose(held, v, nil)
		for _, remember := range memories {
			remember(i)
		}
		windows := bounded(merged(held.windows))
		held.windows, room = slices.Clip(windows), windows[len(windows):]
		for _, window := range windows {
			may = append(may, w.actingTime(window, v, pauses))
		}
		staying = append(staying, v.visible.intersect(Interval{longAgo, after(held.last, w.timing.slack)}))
	}
	may = merged(may)
	for _, d := range w.known {
		if d.forbids != nil && !w.waived.has(d.waiver) && d.applies(w.life) {
			may = d.forbids(w.life, may)
		}
	}
	w.made.overdue = merged(staying).endFrom(longAgo)
	w.made.may, w.made.held = w.withDelayed(w.withQueued(may)).upTo(w.made.overdue), w.held
}

// choose fills empty choices with the deadlines that a subject may work out from one view alone.
// With a restart given, it counts every taint from then instead.
func (w *weighing) choose(c *choices, v *view, restart *Interval) {
	earliest := Never
	for i := range v.node.taints {
		taint := &v.node.taints[i]
		if c.last = longAgo; restart != nil {
			c.offer(taint, v.graces[i], v.startAt(*restart, w.timing), w.active)
		} else {
			c.offer(taint, v.graces[i], v.startOf(taint, w.timing), w.active)
			for _, d := range w.active {
				if d.starts == nil {
					continue
				}
				for _, start := range d.starts(v, taint, w.timing) {
					c.offer(taint, v.graces[i], v.startAt(start, w.timing), w.active)
				}
			}
		}
		earliest = min(earliest, c.last)
	}
	// The earliest taint decides, so none can keep the pod past another's last choice.
	for i := range c.windows {
		c.windows[i].To = min(c.windows[i].To, earliest)
	}
	c.windows, c.last = merged(c.windows), earliest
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
		may = append(may, p.actingTime(window, &lasting, p.leave().late))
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
