package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// This file holds each pod's fate against its allowance.

// checkTimes comes before the checks, since they leave alone what it has blamed.
func (j *judgement) checkTimes() {
	var findings []Finding
	var wronged []*life
	for _, p := range j.lives {
		if p.allowedBy(strict) {
			continue
		}
		f := p.timingFinding(j.inForce)
		p.unwarranted = f.Kind == Early && !j.inForce.has(setOf(f.Requirement))
		// One fault is one finding, so its echoes are left out.
		if !slices.ContainsFunc(checks, func(c *check) bool { return c.echoes != nil && c.echoes(j, p, f) }) {
			findings, wronged = append(findings, f), append(wronged, p)
		}
	}
	for _, f := range once(findings) {
		p := wronged[slices.IndexFunc(wronged, func(p *life) bool { return p.Label == f.Pod })]
		f.Cause = strings.Join(append([]string{f.Cause}, j.linkFaultsBehind(p, f)...), "; ")
		f.Message += ": " + f.Cause
		if f.Kind == Late {
			until, why := p.lastAllowed(j.inForce)
			f.AllowedUntil = new(InSeconds(until))
			f.Message += fmt.Sprintf(" (allowed until %s: %s)", clock(until), why)
		}
		j.report(f)
	}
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

// timingFinding names a wrong time after the waivers that would allow it, or else after the check that blames it.
func (p *life) timingFinding(inForce requirementSet) Finding {
	if !p.allowedBy(waiveAll) {
		v := p.viewAtFault(waiveAll)
		for _, c := range checks {
			if c.blames == nil {
				continue
			}
			if cause := c.blames(p, v); cause != "" {
				return p.mistimed([]oracle.Requirement{c.requirement}, v, cause)
			}
		}
	}
	enough, waived := waiveAll, p.allowedBy(inForce)
	if waived {
		enough = inForce
	}
	needed, v := p.fewestWaivers(enough, inForce), p.viewAtFault(strict)
	// A finding that fails is named first after a requirement in force.
	named := append((needed &^ inForce).list(), (needed & inForce).list()...)
	var causes []string
	for _, r := range named {
		d := p.among(setOf(r))[0]
		if !d.applies(p) {
			continue // Another waiver brought it, and that one's story stands for both.
		}
		if causes = append(causes, d.story(p, v)); waived && d.lapses != nil {
			if why := d.lapses(p, inForce); why != "" {
				waived, causes = false, append(causes, why)
			}
		}
	}
	f := p.mistimed(named, v, cmp.Or(strings.Join(slices.Compact(causes), "; "), v.why()))
	f.Waived = waived
	return f
}

// viewAtFault is the view in which the pod became overdue, or was wrongly evicted.
func (p *life) viewAtFault(l requirementSet) *view {
	if p.overstayed(l) {
		return viewAt(p.views, p.allowance(l).overdue)
	}
	at, _ := p.eviction()
	return viewAt(p.views, at.To)
}
