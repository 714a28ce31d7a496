package judge

// disruptionFinding checks that an eviction was announced. It reports too whether there was one to check.
func (p *life) disruptionFinding() (f *Finding, checked bool) {
	removal, removed := p.removal()
	switch {
	case !removed || removal.ByStep:
		return nil, false
	case removal.DisruptionTarget:
		return nil, true
	case p.excused(mayGoUnmarked, nil).overlaps(removal.At):
		return nil, false
	}
	missing := finding(DisruptionCondition, p.Label, "evicted at "+clock(removal.At.To)+" without the DisruptionTarget condition")
	missing.Kind, missing.EvictedAt = Unmarked, new(InSeconds(removal.At.To))
	return &missing, true
}

// markedInVain reports whether DisruptionTarget, set at that time, announced nothing that could happen then or later in the run.
func (p *life) markedInVain(at Interval) bool {
	if _, evicted := p.eviction(); evicted || p.excused(mayFinish, nil).overlaps(at) {
		return false // an eviction is judged by its own time, and a kubelet marks the pods that it ends
	}
	return !p.allowance(waiveAll).may.overlaps(Interval{at.From, max(p.timing.until, p.timing.end, at.To)})
}
