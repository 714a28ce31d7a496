package catalog

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// Rehearser plays a scenario on Kubernetes in virtual time.
type Rehearser func(scenario.Scenario) (judge.History, error)

// Check finds what only the oracle can: unknown or untested requirements, and wrong expectations.
// A scenario may take its failed nodes to be tainted at once or, unless rehearse is nil, when Kubernetes does it.
func Check(s scenario.Scenario, rehearse Rehearser) []error {
	problems := checkAgainst(s, judge.Explain(s), 0)
	if len(problems) == 0 || !s.FailsNodes() || rehearse == nil {
		return problems
	}
	played, err := rehearse(s)
	if err != nil {
		return problems
	}
	// When a failure is noticed depends on the last heartbeat, and on the passes of node lifecycle.
	settings := scenario.Stock().With(s.Settings)
	chance := settings.MonitorPeriod
	if slices.ContainsFunc(s.Steps, func(step scenario.Step) bool {
		set, _ := step.Action.(scenario.SetNodeReady)
		return set.Health == scenario.Silent
	}) {
		chance += settings.MonitorPeriod + min(settings.GracePeriod/4, 10*time.Second)
	}
	return checkAgainst(s, judge.ExplainAsPlayed(s, played), chance)
}

// checkAgainst lets an expected time be off by chance.
func checkAgainst(s scenario.Scenario, forecast judge.Forecast, chance time.Duration) []error {
	var problems []error
	for i, id := range s.Requirements {
		requirement, err := oracle.ParseRequirement(id)
		if err == nil && !slices.Contains(forecast.Exercised, requirement) && !slices.Contains(forecast.LeftOpen, requirement) {
			err = fmt.Errorf("the steps do not test %s, so the scenario could never pass; remove it, or leave more time between steps and deadlines", id)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", s.RequirementPositions[i], err))
		}
	}
	outcomes := make(map[string]judge.Outcome, len(forecast.Pods))
	for _, pod := range forecast.Pods {
		outcomes[pod.Pod] = pod
	}
	for _, expected := range s.Expect {
		pod, created := outcomes[expected.Pod]
		written := expected.At.String()
		if expected.Kept {
			written = "kept"
		}
		switch {
		case !created:
			problems = append(problems, fmt.Errorf("%s: expect: %s gets no pod, since it tolerates none of its nodes", expected.Position, expected.Pod))
		case !agrees(expected, pod, chance) && (!expected.Kept || !pod.Waited):
			problems = append(problems, fmt.Errorf("%s: expect says %s for %s, but the rule gives %s: %s",
				expected.Position, written, expected.Pod, Fate(pod, s.Until), pod.Why))
		}
	}
	return problems
}

func agrees(expected scenario.Expectation, pod judge.Outcome, chance time.Duration) bool {
	if expected.Kept {
		return !pod.Required
	}
	return slices.ContainsFunc(pod.Windows, func(w judge.Interval) bool { return w.From-chance <= expected.At && expected.At-chance <= w.To })
}

// Fate words a planned outcome: "11s", "5s to 9s", "3s, or kept", "kept".
func Fate(pod judge.Outcome, until time.Duration) string {
	var fates []string
	for _, window := range pod.Windows {
		if window.From = window.From.Round(time.Millisecond); window.To != judge.Never {
			window.To = window.To.Round(time.Millisecond)
		}
		switch {
		case window.From > until && len(fates) == 0 && pod.KilledAt == nil:
			return "kept (due at " + window.From.String() + ", after the end)"
		case window.From > until:
		case window.To == judge.Never:
			fates = append(fates, window.From.String()+" or later")
		case window.From == window.To:
			fates = append(fates, window.From.String())
		default:
			fates = append(fates, window.From.String()+" to "+window.To.String())
		}
	}
	if !pod.Required && pod.KilledAt != nil {
		fates = append(fates, "killed at "+pod.KilledAt.String())
	} else if !pod.Required {
		fates = append(fates, "kept")
	}
	return strings.Join(fates, ", or ")
}

// Requirements returns what a scenario says it is about, or else what its steps test.
func Requirements(s scenario.Scenario) []oracle.Requirement {
	if len(s.Requirements) == 0 {
		return judge.Explain(s).Exercised
	}
	about := make([]oracle.Requirement, len(s.Requirements))
	for i, id := range s.Requirements {
		about[i] = oracle.Requirement(id)
	}
	return about
}
