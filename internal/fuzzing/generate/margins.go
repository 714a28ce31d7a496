package generate

import (
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/pkg/oracle"
	"github.com/evictcheck/evictcheck/pkg/scenario"
)

const (
	// WidestSlack is the most slack that the runner grants by default.
	WidestSlack = 3 * time.Second
	// Margin is wider than that slack plus the second that timestamps lose.
	Margin = 5 * time.Second

	// coda is how long a scenario runs on after its last event. It is less than
	// Margin, so that the next deadline is not yet due.
	coda = WidestSlack + time.Second
	// setupGap separates steps that come before any countdown.
	setupGap = time.Second
	// leastRetryTime is the least that the oracle grants a subject once a refusal ends.
	leastRetryTime = 10 * time.Second
)

// Roomy reports whether a scenario leaves nothing to a race: its steps are
// [Margin] clear of one another and of every deadline, but for those that only
// set the stage.
func Roomy(s scenario.Scenario) bool { return roomy(s.Steps) }

func roomy(steps []scenario.Step) bool {
	w := &world{}
	for i, gap := range leastGaps(steps) {
		at := steps[i].At
		if at-w.now < gap || near(at, w.deadlines) || near(at, w.recoveries) {
			return false
		}
		w.apply(steps[i])
	}
	return !slices.ContainsFunc(w.recoveries, func(end time.Duration) bool { return near(end, w.deadlines) })
}

// leastGaps returns how long after the one before each step must come, so as not to race it.
func leastGaps(steps []scenario.Step) []time.Duration {
	gaps := make([]time.Duration, len(steps))
	w := &world{}
	staging, previous := true, otherRole
	for i, step := range steps {
		role := w.roleOf(step.Action)
		switch {
		case i == 0 || role != otherRole && role == previous:
			gaps[i] = 0
		case staging && !w.exposed && (role != otherRole || is[scenario.APIFault](step)):
			gaps[i] = setupGap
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
)

func (w *world) roleOf(action scenario.Action) role {
	switch a := action.(type) {
	case scenario.CreatePod:
		if w.pod(a.Name) == nil {
			return newPod
		}
	case scenario.AddTaint, scenario.SetTaints:
		if !w.node(taintedNode(a)).written {
			return firstTaints
		}
	}
	return otherRole
}

func is[A scenario.Action](step scenario.Step) bool {
	_, ok := step.Action.(A)
	return ok
}

func near(at time.Duration, instants []time.Duration) bool {
	return slices.ContainsFunc(instants, func(other time.Duration) bool { return (at - other).Abs() < Margin })
}

// length returns how long to watch in order to see every deadline up to
// horizon pass, and then an idle tail.
func (w *world) length(horizon, tail time.Duration) time.Duration {
	last := max(w.now, w.calm())
	for _, deadline := range w.deadlines {
		if deadline <= horizon {
			last = max(last, deadline)
		}
	}
	last += tail
	// A deadline that falls inside the scenario needs its own coda, horizon or not.
	slices.Sort(w.deadlines)
	for _, deadline := range w.deadlines {
		if deadline <= last+coda {
			last = max(last, deadline)
		}
	}
	return last + coda
}

// settle lengthens s until the oracle can judge it, and returns the oracle's
// forecast. It gives up rather than go past limit.
func settle(s *scenario.Scenario, limit time.Duration) (oracle.Forecast, bool) {
	for {
		forecast := oracle.Plan(*s, WidestSlack)
		if forecast.Settled <= s.Until || forecast.Settled > limit {
			return forecast, forecast.Settled <= s.Until
		}
		s.Until = (forecast.Settled + time.Second).Truncate(time.Second)
	}
}
