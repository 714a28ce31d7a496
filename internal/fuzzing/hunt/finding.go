package hunt

import (
	"reflect"
	"slices"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/fuzzing/shrink"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// explainFinding makes the smallest counterexample that it can from a lead. Any failure
// that the known waivers do not allow will do, and what is left gives it its name.
func (p *pursuit) explainFinding(l lead, known judge.Waivers) {
	c, first := p.found, p.best(p.pursued) == nil
	if c.adopt(l.Trial, p.pursued); p.isolates && !p.replay(c.Scenarios, p.pursued, p.replays) {
		if p.stopped {
			return
		}
		// Playing the whole batch again is dear, so it is done once for a requirement.
		if c.Scenarios = scenariosOf(l.company); first && len(l.company) > 1 && p.replay(c.Scenarios, p.pursued, 2) {
			fewest(c.Scenarios, func(some []scenario.Scenario) bool { return p.replay(some, p.pursued, 1) })
		}
		if len(c.Scenarios) > 1 || !c.Repeatable {
			return
		}
	}

	large, shrinker := *c, shrink.NewShrinker(c.Scenarios[0], p.pursued)
	for rounds := 0; ; rounds++ {
		candidates := p.stage.candidates(shrinker, rounds, false)
		if len(candidates) == 0 || !p.tryCandidates(shrinker, candidates, known) {
			break
		}
	}
	_, wide := shrinker.Best()
	if p.replay(c.Scenarios, "", p.replays*p.replays) {
		c.Wide = wide
	} else if p.isolates && !p.stopped {
		*c = large
	}
	// sim has stock timings, which a replay on envtest gets only if it asks.
	if s := c.Scenarios[0]; p.isolates && s.FailsNodes() {
		c.Scenarios = []scenario.Scenario{s.Under(scenario.Stock().List())}
	}
	if from, to := p.trail(p.pursued), p.trail(c.Requirement); from != to {
		from.sightings, to.sightings = 0, to.sightings+from.sightings
	}
}

// tryCandidates adopts the best that fails, and reports whether it is worth going on.
func (p *pursuit) tryCandidates(shrinker *shrink.Shrinker, candidates []scenario.Scenario, known judge.Waivers) bool {
	r := p.ask(request{scenarios: candidates})
	outcomes := make([]shrink.Outcome, len(candidates))
	for i := 0; r.fault == nil && i < len(outcomes); i++ {
		outcomes[i] = shrink.OutcomeOf(r.trials[i].History, known)
	}
	improved := shrinker.Report(outcomes)
	best, _ := shrinker.Best()
	for i, outcome := range outcomes {
		if outcome == shrink.Lost {
			continue
		}
		p.found.Repeatable = true
		if names := broken(r.trials[i].Result); len(names) > 0 && reflect.DeepEqual(candidates[i], best) {
			p.found.adopt(r.trials[i], names[0])
		}
	}
	return !p.stopped && (improved || p.isolates) // A wave has tried all that was promising.
}

// replay plays scenarios until one of them breaks the requirement, or any if that is empty, and records it.
func (p *pursuit) replay(scenarios []scenario.Scenario, requirement oracle.Requirement, tries int) bool {
	c := p.found
	for spare := 2; tries > 0; tries-- {
		r := p.ask(request{scenarios: scenarios, logged: true})
		if r.fault != nil {
			return false
		}
		if r.trials[0].Result.Verdict == judge.Inconclusive && len(scenarios) == 1 && spare > 0 {
			tries, spare = tries+1, spare-1
			continue
		}
		c.Runs++
		for _, trial := range r.trials {
			names := broken(trial.Result)
			if i := slices.IndexFunc(names, func(name oracle.Requirement) bool { return requirement == "" || name == requirement }); i >= 0 {
				runs, failures := c.Runs, c.Failures+1
				c.adopt(trial, names[i])
				c.Scenarios, c.Runs, c.Failures, c.Repeatable, c.Log = scenarios, runs, failures, true, r.log
				return true
			}
		}
	}
	return false
}

func (c *Counterexample) adopt(trial *conformance.Trial, requirement oracle.Requirement) {
	c.Findings = findingsUnder(trial.Result, requirement)
	c.Cause, c.Message = Cause{Requirement: requirement}, report.Sentence(c.Findings[0])
	if kind := c.Findings[0].Kind; kind == judge.Early || kind == judge.Late {
		c.Symptom = Symptom(kind)
	}
	c.Scenarios, c.Origin, c.Runs, c.Failures = []scenario.Scenario{trial.Scenario}, trial.Scenario.Name, 1, 1
}

func findingsUnder(result judge.Result, requirement oracle.Requirement) []judge.Finding {
	return slices.DeleteFunc(slices.Clone(result.Findings), func(f judge.Finding) bool { return f.Waived || f.Requirement != requirement })
}

func scenariosOf(trials []*conformance.Trial) []scenario.Scenario {
	scenarios := make([]scenario.Scenario, len(trials))
	for i, trial := range trials {
		scenarios[i] = trial.Scenario
	}
	return scenarios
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
