package judge

import (
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// Plan applies the rule to a valid scenario without running it. It takes each
// step to happen on time, a failed node to be tainted at once, and follows only
// the first pod of a workload.
func Plan(s scenario.Scenario, slack time.Duration) Forecast { return plan(s, idealHistory(s), slack) }

func plan(s scenario.Scenario, h History, slack time.Duration) Forecast {
	pods := exactOutcomes(h, (*life).outcome)
	j, settled := settle(h, slack)
	for _, c := range checks {
		if c.foreseen != nil && c.foreseen(j) {
			j.exercised |= setOf(c.requirement)
		}
	}
	for _, p := range j.lives {
		p.timing.end = max(s.Until, settled+1)
	}
	return Forecast{Pods: pods, Settled: settled, Exercised: (j.exercised | j.testedByTimes()).list(), LeftOpen: j.leftOpen().list()}
}

// Schedule is the part of [Plan] that a run is timed by: Settled, and each pod's Windows and Required.
func Schedule(s scenario.Scenario, slack time.Duration) Forecast {
	h := idealHistory(s)
	pods := exactOutcomes(h, (*life).bareOutcome)
	_, settled := settle(h, slack)
	return Forecast{Pods: pods, Settled: settled}
}

// Settled is [Forecast.Settled] alone.
func Settled(s scenario.Scenario, slack time.Duration) time.Duration {
	_, settled := settle(idealHistory(s), slack)
	return settled
}

// exactOutcomes allows no slack, and no fraction that a timestamp loses.
func exactOutcomes(h History, outcome func(*life) Outcome) (outcomes []Outcome) {
	exact := timing{
		outages: h.Outages, refusals: h.Refusals, link: linkTimingOf(h, 0), recoveryWait: h.Conditions.RecoveryWait,
		until: h.Until, end: h.Until, stretch: h.stretch(),
	}
	outcomes = slices.Grow(outcomes, len(h.Pods))
	for _, p := range livesOf(&h, exact) {
		outcomes = append(outcomes, outcome(p))
	}
	return outcomes
}

// settle works out when an ideal history has settled.
func settle(h History, slack time.Duration) (j *judgement, settled time.Duration) {
	h.Conditions.Slack = slack
	j = prepare(h, strict)
	for _, p := range j.lives {
		if p.forgetEvictedNamesake(); p.awaited() {
			settled = max(settled, p.allowance(strict).overdue)
		}
	}
	for _, workload := range h.Workloads {
		if h.facesFailure(workload) {
			settled = max(settled, comebackDue(workload, h)+slack)
		}
	}
	return j, settled
}

// LastExcuse is when the last pod that is due by the scenario's end would be
// overdue even with every waiver, leaving out pods that a waiver excuses for
// ever. A run that stops before then cannot tell a known deviation from an
// eviction that never comes.
func LastExcuse(s scenario.Scenario, slack time.Duration) time.Duration {
	h := idealHistory(s)
	h.Conditions.Slack = slack
	var last time.Duration
	for _, p := range livesOf(&h, timingOf(h)) {
		if overdue := p.allowance(waiveAll).overdue; p.dueBy(s.Until) && overdue < min(p.watchedUntil(Never), far) {
			last = max(last, overdue)
		}
	}
	return last
}

// awaited reports whether a run waits for the pod to go. It does not for one whose deadline a change may have put off.
func (p *life) awaited() bool {
	// The first test follows from the last, and spares most pods an allowance.
	return p.everSeen(func(v *view) bool { return v.due() <= p.timing.until }) &&
		p.allowance(strict).overdue < p.watchedUntil(Never) && p.viewWhenOverdue().due() <= p.timing.until
}

func (j *judgement) awaitsAnEviction() bool { return slices.ContainsFunc(j.lives, (*life).awaited) }

// Pending says how long to go on watching a run in which a fault may have put
// evictions off: until each pod that was due is overdue. What only a waiver
// excuses is waited for up to overtime.
func Pending(h History, overtime time.Duration) time.Duration {
	var last time.Duration
	for _, p := range livesOf(&h, timingOf(h)) {
		if _, removed := p.removal(); removed || !p.planned() || !p.dueBy(h.Until) {
			continue
		}
		due := p.allowance(strict).overdue
		for _, waivers := range append(p.suspects(p.deviations), strict, waiveAll) {
			if overdue := p.allowance(waivers).overdue; overdue < far && overdue-due <= overtime {
				last = max(last, overdue)
			}
		}
	}
	return last
}
