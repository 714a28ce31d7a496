package virtual

import (
	"reflect"
	"slices"

	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/fuzzing/shrink"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// explainFault finds which scenario of a batch made the controller crash, hang,
// leak or send an unsupported request.
func (s *Search) explainFault(batch []scenario.Scenario, fault error) *Counterexample {
	c := &Counterexample{Fault: fault, Scenarios: batch}
	if s.faultsAgain(c, []scenario.Scenario{idle}) {
		c.Scenarios = nil
		return c
	}
	i := slices.IndexFunc(batch, func(one scenario.Scenario) bool { return s.faultsAgain(c, []scenario.Scenario{one}) })
	switch {
	case is[*bubble.HangError](fault):
		// Every further hang would cost the whole timeout, and leave its goroutines behind.
	case i >= 0:
		small, _ := s.shrink(batch[i], "", func(candidate scenario.Scenario) shrink.Outcome {
			_, err := s.play([]scenario.Scenario{candidate}, bubble.Options{})
			if sameKind(err, fault) {
				return shrink.Wide
			}
			return outcomeOfFault(err)
		})
		s.faultsAgain(c, []scenario.Scenario{small})
	case s.faultsAgain(c, batch):
		fewest(batch, func(some []scenario.Scenario) bool { return s.faultsAgain(c, some) })
	}
	return c
}

// idle has no steps, so the controller sees only the canary pod that shows it has started.
var idle = scenario.Scenario{Name: "idle"}

// faultsAgain plays scenarios and, if a fault of the same kind shows, records that in c.
func (s *Search) faultsAgain(c *Counterexample, scenarios []scenario.Scenario) bool {
	log := bubble.Log{Verbosity: s.Verbosity}
	_, err := s.play(scenarios, bubble.Options{Log: &log})
	if !sameKind(err, c.Fault) {
		return false
	}
	c.Fault, c.Scenarios, c.Repeatable, c.Log = err, scenarios, true, log.String()
	return true
}

func sameKind(a, b error) bool { return reflect.TypeOf(a) == reflect.TypeOf(b) }
