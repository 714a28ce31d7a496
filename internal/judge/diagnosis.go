package judge

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// coreFinding names what no waiver explains.
func (p *life) coreFinding() Finding {
	v := p.viewAtFault(waiveAll)
	requirement, cause := NoCollateral, v.why()
	switch mistake := p.mistakenFor(); {
	case mistake != "" && !p.metCancelledDeadline():
		cause = mistake
	case v.untolerated():
		requirement = Untolerated
	case v.hasDeadline():
		requirement = TolerationSeconds
	case p.metCancelledDeadline():
		requirement, cause = Cancellation, p.cancellationStory(v)
	case len(v.node.taints) > 0:
		requirement = InfiniteToleration
	}
	if g, missed := p.missedResync(); missed {
		requirement, cause = Resync, cause+"; "+g.story()
	}
	return p.mistimed([]Requirement{requirement}, v, cause)
}

// mistakenFor tells of a taint that evicts nothing, if the pod went early just as it came; or returns "".
func (p *life) mistakenFor() string {
	at, evicted := p.eviction()
	if !evicted || p.overstayed(waiveAll) || p.host == nil {
		return ""
	}
	just := Interval{at.From - p.timing.slack, at.To}
	var arrived []Taint
	var shown taintSet
	for _, version := range p.host.Versions {
		for _, taint := range version.Taints {
			if !shown.has(taint) && version.At.overlaps(just) {
				arrived = append(arrived, taint)
			}
		}
		shown = taintSetOf(version.Taints)
	}
	if slices.ContainsFunc(arrived, func(t Taint) bool { return t.Effect == corev1.TaintEffectNoExecute }) {
		return ""
	}
	for _, taint := range arrived {
		if !graceFor(taint, viewAt(p.views, at.To).pod.tolerations).matched {
			return "taint " + taint.Key + " had just been added, but " + string(taint.Effect) + " evicts nothing"
		}
	}
	return ""
}

// metCancelledDeadline reports whether the eviction came at a deadline that the pod once had.
func (p *life) metCancelledDeadline() bool {
	at, _ := p.eviction()
	pauses := p.excused(mayBeLate, spans{anyTimeOrNever})
	for i, held := range p.allowance(waiveAll).held {
		v := p.views[i]
		v.visible.To = Never
		for _, window := range held.windows {
			if p.actingTime(window, &v, pauses).overlaps(at) {
				return true
			}
		}
	}
	return false
}
