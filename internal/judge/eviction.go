package judge

// forced reports whether the run would have caught a subject that kept the pod.
// A run goes on past its end for an eviction that was due by then.
func (p *life) forced() bool {
	overdue := p.allowance(strict).overdue
	if _, evicted := p.eviction(); evicted && overdue < far && viewAt(p.views, overdue).due() <= p.timing.until {
		return true
	}
	return overdue < p.watchedUntil(p.timing.end)
}

func (p *life) overstayed(l requirementSet) bool {
	return p.stayedUntil() > p.allowance(l).overdue
}

// allowedBy reports whether those waivers allow what became of the pod.
func (p *life) allowedBy(l requirementSet) bool {
	if p.overstayed(l) {
		return false
	}
	at, evicted := p.eviction()
	return !evicted || p.allowance(l).may.overlaps(at)
}

// timingFinding says what is wrong with when the pod went or stayed, if anything is.
func (p *life) timingFinding(inForce requirementSet) (Finding, bool) {
	if p.allowedBy(strict) {
		return Finding{}, false
	}
	if !p.allowedBy(waiveAll) {
		return p.withLatest(p.coreFinding(), inForce), true
	}
	enough, waived := waiveAll, p.allowedBy(inForce)
	if waived {
		enough = inForce
	}
	needed := p.fewestWaivers(enough, inForce)
	// A finding that fails is named first after a requirement in force.
	requirements := append((needed &^ inForce).list(), (needed & inForce).list()...)
	v := p.viewAtFault(strict)
	f := p.mistimed(requirements, v, p.causes(requirements, v))
	f.Waived = waived
	return p.withLatest(f, inForce), true
}

// viewAtFault is the view in which the pod became overdue, or was wrongly evicted.
func (p *life) viewAtFault(l requirementSet) *view {
	if p.overstayed(l) {
		return viewAt(p.views, p.allowance(l).overdue)
	}
	at, _ := p.eviction()
	return viewAt(p.views, at.To)
}

func finding(r Requirement, pod, message string) Finding {
	return Finding{Requirement: r, Requirements: []Requirement{r}, Pod: pod, Message: message, Cause: message}
}
