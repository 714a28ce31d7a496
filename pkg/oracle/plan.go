package oracle

import (
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/pkg/scenario"
)

// Plan applies the rule to a valid scenario without running it. It takes each
// step to happen on time, a failed node to be tainted at once, and follows only
// the first pod of a workload.
func Plan(s scenario.Scenario, slack time.Duration) Forecast { return plan(s, slack, true) }

// Schedule is [Plan] without Exercised, which takes a third of its time.
func Schedule(s scenario.Scenario, slack time.Duration) Forecast { return plan(s, slack, false) }

func plan(s scenario.Scenario, slack time.Duration, withExercised bool) Forecast {
	h := idealHistory(s)
	var forecast Forecast

	for _, p := range livesOf(h, timing{outages: h.Outages, refusals: h.Refusals, link: linkTimingOf(h, 0), recoveryWait: h.Conditions.RecoveryWait, until: s.Until, end: s.Until, stretch: h.stretch()}) {
		forecast.Pods = append(forecast.Pods, p.outcome())
	}

	h.Conditions.Slack = slack
	t := timingOf(h)
	lives := livesOf(h, t)
	var fixed requirementSet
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
		if overdue := p.allowance(strict).overdue; overdue < p.watchedUntil(Never) && viewAt(p.views, overdue).due() <= s.Until {
			forecast.Settled = max(forecast.Settled, overdue)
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
			forecast.Settled = max(forecast.Settled, comebackDue(workload, h)+slack)
		}
	}
	for _, step := range s.Steps {
		if failure, ok := step.Action.(scenario.SetNodeReady); ok && failure.Health != scenario.Ready {
			fixed |= setOf(NodeFailure)
		}
	}
	if !withExercised {
		return forecast
	}
	for _, p := range lives {
		p.timing.end = max(s.Until, forecast.Settled+1)
	}
	if t.end = s.Until; slices.ContainsFunc(h.TaintRules, func(r TaintRule) bool { return r.outlasts(t) }) {
		fixed |= setOf(RuleStatus)
	}
	forecast.Exercised = (fixed | exercisedBy(h, lives)).list()
	return forecast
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
