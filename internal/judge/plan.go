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
	forecast := Forecast{Pods: exactOutcomes(h, (*life).outcome)}
	h.Conditions.Slack = slack
	lives, settled, fixed := settle(h)
	for _, p := range lives {
		p.timing.end = max(s.Until, settled+1)
	}
	for _, step := range s.Steps {
		if failure, ok := step.Action.(scenario.SetNodeReady); ok && failure.Health != scenario.Ready {
			fixed |= setOf(NodeFailure)
		}
	}
	if slices.ContainsFunc(h.TaintRules, func(r TaintRule) bool { return r.outlasts(timingOf(h)) }) {
		fixed |= setOf(RuleStatus)
	}
	forecast.Settled, forecast.Exercised = settled, (fixed | exercisedBy(h, lives)).list()
	return forecast
}

// Schedule is the part of [Plan] that a run is timed by: Settled, and each pod's Windows and Required.
func Schedule(s scenario.Scenario, slack time.Duration) Forecast {
	h := idealHistory(s)
	pods := exactOutcomes(h, (*life).bareOutcome)
	h.Conditions.Slack = slack
	_, settled, _ := settle(h)
	return Forecast{Pods: pods, Settled: settled}
}

// Settled is [Forecast.Settled] alone.
func Settled(s scenario.Scenario, slack time.Duration) time.Duration {
	h := idealHistory(s)
	h.Conditions.Slack = slack
	_, settled, _ := settle(h)
	return settled
}

// exactOutcomes allows no slack, and no fraction that a timestamp loses.
func exactOutcomes(h History, outcome func(*life) Outcome) (outcomes []Outcome) {
	exact := timing{
		outages: h.Outages, refusals: h.Refusals, link: linkTimingOf(h, 0), recoveryWait: h.Conditions.RecoveryWait,
		until: h.Until, end: h.Until, stretch: h.stretch(),
	}
	for _, p := range livesOf(h, exact) {
		outcomes = append(outcomes, outcome(p))
	}
	return outcomes
}

// settle works out when an ideal history has settled, and which requirements its pods and workloads exercise by being there.
func settle(h History) (lives []*life, settled time.Duration, fixed requirementSet) {
	slack := h.Conditions.Slack
	lives = livesOf(h, timingOf(h))
	for _, p := range lives {
		if old := p.namesake; old != nil && !p.bornUnseen() {
			// On paper nothing is evicted, but in a run the old pod may be long gone.
			if may := old.allowance(strict).may; len(may) > 0 && after(may[0].From, slack) < p.Versions[0].At.From {
				p.namesake = nil
				for _, part := range p.apart {
					part.namesake = nil
				}
			}
		}
		// A pod whose deadline a change may have put off is not waited for.
		if overdue := p.allowance(strict).overdue; overdue < p.watchedUntil(Never) && viewAt(p.views, overdue).due() <= h.Until {
			settled = max(settled, overdue)
			fixed |= setOf(DisruptionCondition, GracefulDeletion)
		}
		if p.daemonSet {
			fixed |= setOf(DaemonSetTolerations)
		} else {
			fixed |= setOf(DefaultTolerations)
		}
	}
	for _, workload := range h.Workloads {
		if h.facesFailure(workload) {
			fixed |= setOf(ShutdownLoop)
			settled = max(settled, comebackDue(workload, h)+slack)
		}
	}
	return lives, settled, fixed
}

// LastExcuse is when the last pod that is due by the scenario's end would be
// overdue even with every waiver, leaving out pods that a waiver excuses for
// ever. A run that stops before then cannot tell a known deviation from an
// eviction that never comes.
func LastExcuse(s scenario.Scenario, slack time.Duration) time.Duration {
	h := idealHistory(s)
	h.Conditions.Slack = slack
	var last time.Duration
	for _, p := range livesOf(h, timingOf(h)) {
		if overdue := p.allowance(waiveAll).overdue; p.dueBy(s.Until) && overdue < min(p.watchedUntil(Never), far) {
			last = max(last, overdue)
		}
	}
	return last
}

// comebackDue is when a workload must be running again after the last change in its nodes' health.
func comebackDue(workload Workload, h History) time.Duration {
	due := workload.Created.To
	for _, node := range h.nodesOf(workload) {
		if len(node.Health) == 0 {
			continue
		}
		last := node.Health[len(node.Health)-1].At.To
		if workload.DaemonSet {
			for _, shutdown := range node.shutdowns().within(Interval{0, last}) {
				last += shutdown.To - shutdown.From
			}
		}
		due = max(due, last)
	}
	// The second is for the node's taints to follow its health.
	return due + h.stretch().of(time.Second+workload.comebackAllowance())
}
