package hunt

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/fuzzing/shrink"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// idle has no steps, so the subject sees only the canary pod that shows it has started.
var idle = scenario.Scenario{Name: "idle", Until: 2 * time.Second}

// explainFault finds which of the suspects made the subject crash, hang, leak or send an unsupported request.
func (p *pursuit) explainFault(suspects []scenario.Scenario, fault error) {
	p.tell("the subject crashed; looking for the scenario that did it")
	suspects = slices.Clone(suspects)
	slices.SortStableFunc(suspects, func(a, b scenario.Scenario) int { return len(a.Steps) - len(b.Steps) })
	for i := range suspects {
		// Candidates share their original's name, and a file may hold a name only once.
		if slices.ContainsFunc(suspects[:i], func(s scenario.Scenario) bool { return s.Name == suspects[i].Name }) {
			suspects[i].Name += fmt.Sprint("-", i)
		}
	}
	c := p.found
	*c = Counterexample{Cause: Cause{Symptom: Crash}, Fault: fault, Message: fault.Error(), Scenarios: suspects, Runs: 1, Failures: 1}
	if p.faultsAgain(idle) {
		c.Scenarios = nil
		return
	}
	i := p.culprit(suspects)
	if i < 0 && p.isolates && p.faultsAgain(suspects...) {
		fewest(suspects, func(some []scenario.Scenario) bool { return p.faultsAgain(some...) })
	}
	if i < 0 || p.stopped {
		return
	}

	c.Origin = suspects[i].Name
	shrinker := shrink.NewShrinker(suspects[i], "")
	for rounds := 0; !p.stopped; rounds++ {
		candidates := p.stage.candidates(shrinker, rounds, true)
		outcomes := make([]shrink.Outcome, len(candidates))
		if i := p.culprit(candidates); i >= 0 {
			outcomes[i] = shrink.Wide
		} else if len(candidates) == 0 || !p.isolates {
			break
		}
		shrinker.Report(outcomes)
	}
	smallest, _ := shrinker.Best()
	if c.Scenarios, c.Runs = []scenario.Scenario{smallest}, 2; p.faultsAgain(smallest) {
		c.Failures++
	}
}

// culprit returns the place of the first suspect that brings the fault about by itself, or -1.
func (p *pursuit) culprit(suspects []scenario.Scenario) int {
	if p.isolates {
		return slices.IndexFunc(suspects, func(one scenario.Scenario) bool { return p.faultsAgain(one) })
	}
	// A wave takes long, so they are searched by halves.
	if len(suspects) == 0 || !p.faultsAgain(suspects...) {
		return -1
	}
	from, to := 0, len(suspects)
	for to-from > 1 {
		if middle := (from + to) / 2; p.faultsAgain(suspects[from:middle]...) {
			to = middle
		} else {
			from = middle
		}
	}
	// The last may be all that is left rather than guilty: the fault may take several scenarios at once.
	if len(p.found.Scenarios) == 1 || p.faultsAgain(suspects[from]) {
		return from
	}
	return -1
}

// faultsAgain plays scenarios and, if a fault of the same kind shows, records that.
func (p *pursuit) faultsAgain(scenarios ...scenario.Scenario) bool {
	c, r := p.found, p.ask(request{scenarios: scenarios, risky: true, logged: true})
	if reflect.TypeOf(r.fault) != reflect.TypeOf(c.Fault) {
		return false
	}
	c.Fault, c.Message, c.Scenarios, c.Repeatable, c.Log = r.fault, r.fault.Error(), scenarios, true, r.log
	return true
}
