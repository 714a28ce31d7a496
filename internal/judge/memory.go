package judge

import "slices"

// This file has the waivers for what a subject wrongly remembers: an old
// deadline, a namesake's deadline, or having given up.

// maxBypassed keeps the cost of a dense burst of changes in step with its size.
const maxBypassed = 16

// carryOver gives the ith view what a subject may bring along from each view that it could come from.
func (p *life) carryOver(all []heldDeadlines, i int, l requirementSet, pauses spans) {
	v, held := &p.views[i], &all[i]
	sources := slices.Clone(v.previous)
	for _, j := range v.previous {
		sources = append(sources, all[j].bypassed...)
	}
	slices.Sort(sources)
	// A view with no countdown gets nothing, so that no waiver hides a missed cancellation.
	counting := len(held.windows) > 0
	for _, j := range slices.Compact(sources) {
		if p.views[j].visible.To < v.visible.From {
			continue
		}
		if (!counting || !p.carry(held, v, &all[j], &p.views[j], l, pauses)) && len(all[j].windows) > 0 {
			held.bypassed = append(held.bypassed, j)
		}
	}
	held.bypassed = held.bypassed[max(len(held.bypassed)-maxBypassed, 0):]
}

// carry lets a subject keep the deadlines of an earlier view, or start counting
// afresh, as far as the waivers explain it. It reports whether they do.
func (p *life) carry(held *heldDeadlines, v *view, before *heldDeadlines, earlier *view, l requirementSet, pauses spans) bool {
	held.abandoned = held.abandoned || before.abandoned
	edited := earlier.pod.edits != v.pod.edits
	retainted := earlier.node.changes != v.node.changes && len(before.windows) > 0
	waived := (edited && l.has(waiveTolerationUpdate)) || (retainted && l.has(waiveTaintChange))
	moved := (edited || retainted) && earlier.rule != v.rule
	if v.untolerated() || (moved && !waived) || !l.has(waiveTolerationUpdate|waiveTaintChange) {
		return false
	}
	for _, window := range before.windows {
		if p.actingTime(window, earlier, pauses).To >= v.visible.From {
			held.allow(window)
		}
	}
	if waived {
		changed := p.timing.asStamped(p.timing.link.hidden.learned(v.began))
		afresh := v.ownChoices(l, p.timing, &changed)
		for _, window := range afresh.windows {
			held.allow(window)
		}
	}
	return true
}

// inherited are the deadlines that the pod's namesake had when it went.
func (p *life) inherited(l requirementSet) spans {
	if p.namesake == nil || !l.has(waivePodIdentity) {
		return nil
	}
	removal, _ := p.namesake.removal()
	handOver := Interval{removal.At.From, p.Versions[0].At.To}
	if p.bornUnseen() {
		handOver.To = p.timing.link.podsHidden.endFrom(handOver.To) + p.timing.slack
	}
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

func (p *life) abandonIfRefused(held *heldDeadlines, v *view, down, refused spans) {
	from := Never
	for _, window := range held.windows {
		trying := p.actingTime(window, v, down)
		if held.abandoned || refused.overlaps(trying) {
			from = min(from, trying.From)
		}
	}
	if from != Never {
		held.abandoned = true
		held.allow(Interval{from, Never})
	}
}
