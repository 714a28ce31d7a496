package virtual

import (
	"cmp"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/fuzzing/shrink"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// replays is how often a failure is given the chance to show again. A race between the controller's goroutines may need several.
const replays = 8

// explainFinding makes the smallest counterexample that it can from a finding in batch[i], and names it after what is left.
func (s *Search) explainFinding(batch []scenario.Scenario, i int, requirement oracle.Requirement, result judge.Result, known judge.Waivers) *Counterexample {
	c := &Counterexample{Requirement: requirement, Findings: findingsUnder(result, requirement), Scenarios: batch, Origin: batch[i].Name}
	// Playing the whole batch again is dear, so it is done once for a requirement.
	if !s.reproduce(c, batch[i:i+1], replays) && len(batch) > 1 && s.found[requirement] == nil && s.reproduce(c, batch, 2) {
		fewest(batch, func(some []scenario.Scenario) bool { return s.reproduce(c, some, 1) })
	}
	if !c.Repeatable || len(c.Scenarios) > 1 {
		return c
	}
	small, wide := s.shrink(c.Scenarios[0], requirement, func(candidate scenario.Scenario) shrink.Outcome {
		played, err := s.play([]scenario.Scenario{candidate}, bubble.Options{})
		if err != nil {
			return outcomeOfFault(err)
		}
		return shrink.OutcomeOf(played[0].History, known)
	})
	if left := new(Counterexample); s.reproduce(left, []scenario.Scenario{small}, 4*replays) {
		c, left.Wide = left, wide
	}
	return c
}

// reproduce plays scenarios until one of them breaks c's requirement, or any if it has none yet, and records that in c.
func (s *Search) reproduce(c *Counterexample, scenarios []scenario.Scenario, tries int) bool {
	for range tries {
		log := bubble.Log{Verbosity: s.Verbosity}
		played, err := s.play(scenarios, bubble.Options{Log: &log})
		if err != nil {
			return false
		}
		for _, p := range played {
			names := broken(p.Result)
			if c.Requirement == "" && len(names) > 0 {
				c.Requirement = names[0]
			}
			if slices.Contains(names, c.Requirement) {
				c.Scenarios, c.Origin, c.Repeatable = scenarios, p.Scenario.Name, true
				c.Findings, c.Log = findingsUnder(p.Result, c.Requirement), log.String()
				return true
			}
		}
	}
	return false
}

func findingsUnder(result judge.Result, requirement oracle.Requirement) []judge.Finding {
	return slices.DeleteFunc(slices.Clone(result.Findings), func(f judge.Finding) bool { return f.Waived || f.Requirement != requirement })
}

// abandon is the outcome of a candidate that hung. Each such candidate costs the whole timeout, so shrinking stops.
const abandon shrink.Outcome = -1

func outcomeOfFault(err error) shrink.Outcome {
	if is[*bubble.HangError](err) {
		return abandon
	}
	return shrink.Lost
}

// shrink plays each candidate alone, so that the result owes nothing to its neighbours.
func (s *Search) shrink(start scenario.Scenario, requirement oracle.Requirement, try func(scenario.Scenario) shrink.Outcome) (scenario.Scenario, bool) {
	deadline := time.Now().Add(cmp.Or(s.ShrinkTime, time.Minute))
	return shrink.Shrink(start, requirement, func(candidates []scenario.Scenario) []shrink.Outcome {
		outcomes := make([]shrink.Outcome, len(candidates))
		for i, candidate := range candidates {
			if outcomes[i] = try(candidate); outcomes[i] == abandon || time.Now().After(deadline) {
				return nil
			}
		}
		return outcomes
	})
}

// fewest drops runs of scenarios, long ones first, for as long as fails holds. Its
// tries are enough to find a pair in a batch; a failure that needs a crowd would take thousands.
func fewest(scenarios []scenario.Scenario, fails func([]scenario.Scenario) bool) {
	tries := 48
	for run := (len(scenarios) + 1) / 2; run > 0; run /= 2 {
		for i := 0; i < len(scenarios) && tries > 0; tries-- {
			if rest := slices.Concat(scenarios[:i], scenarios[min(i+run, len(scenarios)):]); len(rest) > 0 && fails(rest) {
				scenarios = rest
			} else {
				i += run
			}
		}
	}
}
