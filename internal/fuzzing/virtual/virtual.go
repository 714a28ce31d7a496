// Package virtual looks for counterexamples to a Go controller in virtual time:
// it plays scenarios, confirms what fails, and shrinks it. Package fuzz is its public face.
package virtual

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/fuzzing/shrink"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

const (
	// BatchSize is how many scenarios share a start of the controller. More would save little.
	BatchSize = 250
	// maxAttempts is how many failing scenarios are shrunk, for each requirement,
	// in the hope of one that fails alone and with margins for real time.
	maxAttempts = 5
)

// Search accumulates what is found. Set the first group of fields, then call [Search.Try].
type Search struct {
	T          *testing.T
	Controller sim.Controller
	Waivers    judge.Waivers
	// Devices and HangTimeout are as in [bubble.Options].
	Devices     bool
	HangTimeout time.Duration
	// Verbosity is that of a counterexample's log.
	Verbosity int
	// ShrinkTime bounds the real time spent on shrinking one failure; 0 means a minute.
	ShrinkTime time.Duration
	// Bubbles is how many batches [Search.TryAll] plays at once, each against its own call of the controller; 0 means 1.
	Bubbles int
	// Playing, if set, is told of scenarios just before they are played with no other bubble running.
	Playing func([]scenario.Scenario)

	Tally generate.Tally

	// alone keeps other bubbles away from a replay, so that a counterexample owes nothing to them.
	alone sync.RWMutex
	// found and attempts have a fault under the empty requirement.
	found    map[oracle.Requirement]*Counterexample
	attempts map[oracle.Requirement]int
}

// Counterexample is a way to make the controller fail.
type Counterexample struct {
	// Requirement is what it breaks, and Findings say how. Both are empty for a Fault.
	Requirement oracle.Requirement
	Findings    []judge.Finding
	// Fault is a crash, a hang, a leak or an unsupported request.
	Fault error
	// Scenarios has one scenario, unless it fails only with others beside it, or needs none at all.
	Scenarios []scenario.Scenario
	// Origin names the scenario that has the findings, for when there are several.
	Origin string
	// Repeatable means that it showed again when played again.
	Repeatable bool
	// Wide means that its margins are wide enough for real time.
	Wide bool
	// Log is what the controller logged through its context.
	Log string
}

// Try plays scenarios side by side and judges them. It returns false after a
// fault, since nothing more can be learned from that controller.
func (s *Search) Try(batch []scenario.Scenario) bool {
	trials, fault := s.play(batch, bubble.Options{})
	return s.review(round{batch, trials, fault})
}

func (s *Search) review(r round) bool {
	if s.found == nil {
		s.found, s.attempts = map[oracle.Requirement]*Counterexample{}, map[oracle.Requirement]int{}
	}
	if r.fault != nil {
		s.found[""] = s.explainFault(r.batch, r.fault)
		return false
	}
	for i, p := range r.trials {
		if p.Skipped != "" {
			s.T.Logf("%s was skipped: %s", p.Scenario.Name, p.Skipped)
		}
		s.Tally.Add(p.Result)
		for _, requirement := range broken(p.Result) {
			s.pursue(r.batch, i, requirement, p)
		}
	}
	return true
}

// Counterexamples returns the best one for each requirement that was broken, after the fault if there was one.
func (s *Search) Counterexamples() []Counterexample {
	var all []Counterexample
	for _, requirement := range slices.Concat([]oracle.Requirement{""}, oracle.Requirements()) {
		if c := s.found[requirement]; c != nil {
			all = append(all, *c)
		}
	}
	// What could not be shrunk may be named after anything that was in it, so it is told only for want of better.
	if unshrunk := func(c Counterexample) bool { return c.Fault == nil && c.rank() < shrunk }; slices.ContainsFunc(all, unshrunk) {
		best := slices.MaxFunc(all, func(a, b Counterexample) int { return a.rank() - b.rank() })
		all = slices.DeleteFunc(all, func(c Counterexample) bool { return unshrunk(c) && c.Requirement != best.Requirement })
	}
	return all
}

func (s *Search) pursue(batch []scenario.Scenario, i int, requirement oracle.Requirement, trial *conformance.Trial) {
	if best := s.found[requirement]; best != nil && best.Wide || s.attempts[requirement] >= maxAttempts {
		return
	}
	known := s.knownBesides(requirement)
	if shrink.OutcomeOf(trial.History, known) == shrink.Lost {
		return
	}
	s.attempts[requirement]++
	c := s.explainFinding(batch, i, requirement, trial.Result, known)
	if best := s.found[c.Requirement]; best == nil || c.rank() > best.rank() {
		s.found[c.Requirement] = c
	}
}

// knownBesides also waives the other extended requirements that have their counterexample. What those
// explain is nothing new, and a second fault must not shrink to the first, which is often the simpler.
func (s *Search) knownBesides(pursued oracle.Requirement) judge.Waivers {
	waived := s.Waivers.List()
	for requirement, c := range s.found {
		if requirement != pursued && requirement.Extended() && c.Wide {
			waived = append(waived, requirement)
		}
	}
	known, _ := judge.NewWaivers(oracle.ProfileStrict, waived, nil) // They are all requirements.
	return known
}

// shrunk is the rank of a counterexample that fails alone, each time.
const shrunk = 2

// rank is higher for a counterexample that is easier to work from.
func (c *Counterexample) rank() int {
	switch {
	case c.Wide:
		return shrunk + 1
	case c.Repeatable && len(c.Scenarios) == 1:
		return shrunk
	case c.Repeatable:
		return 1
	}
	return 0
}

func (s *Search) play(scenarios []scenario.Scenario, options bubble.Options) ([]*conformance.Trial, error) {
	s.alone.Lock()
	defer s.alone.Unlock()
	if s.Playing != nil {
		s.Playing(scenarios)
	}
	return s.playBeside(scenarios, options)
}

func (s *Search) playBeside(scenarios []scenario.Scenario, options bubble.Options) ([]*conformance.Trial, error) {
	options.HangTimeout, options.Waivers, options.Devices = s.HangTimeout, s.Waivers, s.Devices
	return bubble.Play(s.T, s.Controller, scenarios, options)
}

// broken lists the requirements in force that a result shows to be broken.
func broken(result judge.Result) []oracle.Requirement {
	if result.Verdict != judge.Fail {
		return nil
	}
	var names []oracle.Requirement
	for _, f := range result.Findings {
		if !f.Waived && !slices.Contains(names, f.Requirement) {
			names = append(names, f.Requirement)
		}
	}
	return names
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
