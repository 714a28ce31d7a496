package generate

import (
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

const (
	// Margin is wider than [judge.MaxSlack] plus the second that timestamps lose.
	Margin = 5 * time.Second

	// Coda is how long a scenario runs on after its last event. It is less than
	// Margin, so that the next deadline is not yet due.
	Coda = judge.MaxSlack + time.Second
	// SetupGap separates steps that come before any countdown.
	SetupGap = time.Second
	// leastRetryTime is the least that the oracle grants a subject once a refusal ends.
	leastRetryTime = 10 * time.Second
)

// Roomy reports whether a scenario leaves nothing to a race: its steps are
// [Margin] clear of one another and of every deadline, but for those that only
// set the stage.
func Roomy(steps []scenario.Step) bool {
	w := replay(nil)
	for i, gap := range LeastGaps(steps) {
		at := steps[i].At
		if at-w.Now < gap || near(at, w.deadlines) || near(at, w.recoveries) {
			return false
		}
		w.apply(steps[i])
	}
	return !slices.ContainsFunc(w.recoveries, func(end time.Duration) bool { return near(end, w.deadlines) })
}

// LeastGaps returns how long after the one before each step must come, so as not to race it.
func LeastGaps(steps []scenario.Step) []time.Duration {
	gaps := make([]time.Duration, len(steps))
	w := replay(nil)
	staging, previous := true, otherRole
	for i, step := range steps {
		if scenario.Is[scenario.SetNode](step) {
			continue // it moves no deadline, so it races nothing
		}
		role := w.roleOf(step)
		switch {
		case i == 0 || role != otherRole && role == previous:
			gaps[i] = 0
		case staging && !w.exposed && (role != otherRole || scenario.Is[scenario.APIFault](step) || scenario.Is[scenario.WriteFault](step)):
			gaps[i] = SetupGap
		default:
			gaps[i] = Margin
		}
		w.apply(step)
		staging, previous = staging && role != otherRole, role
	}
	return gaps
}

// role is the way in which a step sets the stage. Steps of one such role cannot race one another.
type role int

const (
	otherRole role = iota
	newPod
	firstTaints
	firstFailure
)

func (w *world) roleOf(step scenario.Step) role {
	switch parts := scenario.PartsOf(step.Action); {
	case scenario.Is[scenario.CreatePod](step) && w.pod(parts.Pod) == nil, scenario.CreatesWorkload(step),
		scenario.Is[scenario.SetZone](step), scenario.Is[scenario.OnlyNodes](step):
		return newPod
	case scenario.Is[scenario.SetNodeReady](step) && w.reported[parts.Nodes[0]] == 0:
		return firstFailure
	case scenario.Is[scenario.AllocateClaim](step) && w.Claim(step.Action.(scenario.AllocateClaim).Name) == nil:
		return newPod
	case (scenario.Is[scenario.TaintDevice](step) || scenario.Is[scenario.SetTaintRule](step)) && !w.devicesTainted:
		return firstTaints
	case (scenario.Is[scenario.AddTaint](step) || scenario.Is[scenario.SetTaints](step)) && w.taints[parts.Nodes[0]] == nil:
		return firstTaints
	}
	return otherRole
}

func near(at time.Duration, instants []time.Duration) bool {
	return slices.ContainsFunc(instants, func(other time.Duration) bool { return (at - other).Abs() < Margin })
}

// Length returns how long to watch in order to see every deadline up to
// horizon pass, and then an idle tail.
func Length(steps []scenario.Step, horizon, tail time.Duration) time.Duration {
	w := replay(steps)
	last := max(w.Now, w.calm())
	for _, deadline := range w.deadlines {
		if deadline <= horizon {
			last = max(last, deadline)
		}
	}
	if len(w.Rules) > 0 {
		tail = max(tail, ruleStatusTime)
	}
	last += tail
	// A deadline that falls inside the scenario needs its own coda, horizon or not.
	slices.Sort(w.deadlines)
	for _, deadline := range w.deadlines {
		if deadline <= last+Coda {
			last = max(last, deadline)
		}
	}
	return last + Coda
}

// Settle lengthens s until the oracle can judge it, and reports whether it can.
// It gives up rather than go past limit.
func Settle(s *scenario.Scenario, limit time.Duration) bool {
	for {
		settled := judge.Settled(*s, judge.MaxSlack)
		if settled <= s.Until || settled > limit {
			return settled <= s.Until
		}
		s.Until = (settled + time.Second).Truncate(time.Second)
	}
}
