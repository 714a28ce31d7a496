package oracle

import (
	"cmp"
	"math/bits"
	"slices"
	"time"
)

// livesOf prepares every pod of a history, in order of creation.
func livesOf(h History, t timing) []*life {
	nodes := make(map[string][]nodeState, len(h.Nodes))
	for _, node := range h.Nodes {
		nodes[node.Name] = nodeStates(node, t)
	}
	var lives []*life
	lastOfName := map[string]*life{}
	for _, pod := range h.Pods {
		if len(pod.Versions) == 0 {
			continue
		}
		workload, _ := h.workload(pod.Workload)
		p := &life{Pod: pod, views: viewsOf(podStates(pod, h.Nodes), nodes, t), timing: t, until: h.Until, daemonSet: workload.DaemonSet}
		if len(p.views) == 0 {
			continue // only a damaged history, whose times run backwards, has none
		}
		if old := lastOfName[pod.Name]; old != nil {
			if last := old.Versions[len(old.Versions)-1]; pod.Versions[0].At.From-last.At.To <= t.slack {
				p.namesake = old
			}
		}
		lastOfName[pod.Name] = p
		lives = append(lives, p)
	}
	return lives
}

func (h History) workload(name string) (Workload, bool) {
	if i := slices.IndexFunc(h.Workloads, func(w Workload) bool { return w.Name == name }); i >= 0 {
		return h.Workloads[i], true
	}
	return Workload{}, false
}

// stayedUntil is the last instant at which the pod was surely there.
func (p *life) stayedUntil(end time.Duration) time.Duration {
	if removal, removed := p.removal(); removed {
		return removal.At.From
	}
	return end
}

// watchedUntil is how long the scenario would have let the pod stay.
func (p *life) watchedUntil(end time.Duration) time.Duration {
	if _, evicted := p.eviction(); evicted {
		return max(end, p.until) // a run may end early once its pods have gone
	}
	return p.stayedUntil(end)
}

// forced reports whether the run would have caught a subject that kept the pod.
// A run goes on past its end for an eviction that was due by then.
func (p *life) forced(end time.Duration) bool {
	overdue := p.allowance(strict).overdue
	if _, evicted := p.eviction(); evicted && overdue < far && viewAt(p.views, overdue).due() <= p.until {
		return true
	}
	return overdue < p.watchedUntil(end)
}

func (p *life) overstayed(l leniency, end time.Duration) bool {
	return p.stayedUntil(end) > p.allowance(l).overdue
}

// allowedBy reports whether those waivers allow what became of the pod.
func (p *life) allowedBy(l leniency, end time.Duration) bool {
	if p.overstayed(l, end) {
		return false
	}
	at, evicted := p.eviction()
	return !evicted || p.allowance(l).may.overlaps(at)
}

// timingFinding says what is wrong with when the pod went or stayed, if anything is.
func (p *life) timingFinding(inForce leniency, end time.Duration) (Finding, bool) {
	if p.allowedBy(strict, end) {
		return Finding{}, false
	}
	if !p.allowedBy(waiveAll, end) {
		return p.coreFinding(end), true
	}
	waived := p.allowedBy(inForce, end)
	needed := p.smallestExcuse(inForce, waived, end)
	// A finding that fails is named first after a requirement in force.
	requirements := slices.Concat((needed &^ inForce).requirements(), (needed & inForce).requirements())
	return Finding{
		Requirement:  requirements[0],
		Requirements: requirements,
		Pod:          p.Label,
		Waived:       waived,
		Message:      p.extendedMessage(requirements, end),
	}, true
}

// smallestExcuse returns the fewest waivers that allow the pod's fate. Ties go
// to those in force, then to table order. If those in force are enough, only they are tried.
func (p *life) smallestExcuse(inForce leniency, waived bool, end time.Duration) leniency {
	size := func(l leniency) int { return bits.OnesCount8(uint8(l)) }
	var sets []leniency
	for l := leniency(1); l <= waiveAll; l++ {
		if !waived || l&^inForce == 0 {
			sets = append(sets, l)
		}
	}
	slices.SortFunc(sets, func(a, b leniency) int {
		return cmp.Or(size(a)-size(b), size(a&^inForce)-size(b&^inForce),
			cmp.Compare(bits.Reverse8(uint8(b)), bits.Reverse8(uint8(a))))
	})
	return sets[slices.IndexFunc(sets, func(l leniency) bool { return p.allowedBy(l, end) })]
}

// coreFinding names what no waiver explains.
func (p *life) coreFinding(end time.Duration) Finding {
	v := p.viewAtFault(waiveAll, end)
	requirement, cause := NoCollateral, v.why()
	switch {
	case v.untolerated():
		requirement = Untolerated
	case v.hasDeadline():
		requirement = TolerationSeconds
	case p.metCancelledDeadline():
		requirement, cause = Cancellation, p.cancellationStory(v)
	case len(v.node.taints) > 0:
		requirement = InfiniteToleration
	}
	return finding(requirement, p.Label, p.fate(v, end)+": "+cause)
}

// viewAtFault is the view in which the pod became overdue, or was wrongly evicted.
func (p *life) viewAtFault(l leniency, end time.Duration) *view {
	if p.overstayed(l, end) {
		return viewAt(p.views, p.allowance(l).overdue)
	}
	at, _ := p.eviction()
	return viewAt(p.views, at.To)
}

// metCancelledDeadline reports whether the eviction came at a deadline that the pod once had.
func (p *life) metCancelledDeadline() bool {
	at, _ := p.eviction()
	pauses := p.timing.pauses(longAgo)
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

// disruptionFinding checks that an eviction was announced. It reports too whether there was one to check.
func (p *life) disruptionFinding() (f *Finding, checked bool) {
	at, evicted := p.eviction()
	if !evicted {
		return nil, false
	}
	if slices.ContainsFunc(p.Versions, func(v PodVersion) bool { return v.DisruptionTarget }) {
		return nil, true
	}
	for i := range p.views {
		v := &p.views[i]
		if v.visible.overlaps(at) && (p.anythingGoes(v) || (p.daemonSet && v.untolerated())) {
			return nil, false
		}
	}
	missing := finding(DisruptionCondition, p.Label, "evicted at "+clock(at.To)+" without the DisruptionTarget condition")
	return &missing, true
}

func finding(r Requirement, pod, message string) Finding {
	return Finding{Requirement: r, Requirements: []Requirement{r}, Pod: pod, Message: message}
}
