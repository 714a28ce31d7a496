package hunt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// Result is what a hunt found. Its tally is of generated scenarios, not of the candidates tried in shrinking.
type Result struct {
	APIVersion        string  `json:"apiVersion"`
	KubernetesVersion string  `json:"kubernetesVersion"`
	Seed              uint64  `json:"seed"`
	Waves             int     `json:"waves"`
	Seconds           float64 `json:"seconds"`
	generate.Tally
	Counterexamples []Counterexample `json:"counterexamples"`
}

// Cause is as much as a black box shows of why a subject fails.
type Cause struct {
	// Requirement is empty for a crash.
	Requirement oracle.Requirement `json:"requirement,omitempty"`
	Symptom     Symptom            `json:"symptom,omitempty"`
}

// Symptom says whether a pod went early or late. A finding that is not about an eviction's time has none.
type Symptom string

// Crash is the symptom of a [Counterexample.Fault].
const Crash Symptom = "crash"

func (c Cause) String() string {
	return strings.Trim(string(c.Requirement)+"-"+string(c.Symptom), "-")
}

// Counterexample is the smallest way found to make the subject fail for one cause.
type Counterexample struct {
	Cause
	// Message is the first of the Findings, or the Fault.
	Message string `json:"message"`
	// Sightings counts the generated scenarios that failed with this cause, and Origin names the one that was shrunk.
	Sightings int    `json:"sightings"`
	Origin    string `json:"origin,omitempty"`
	// Confirmed means that the cause showed again, in a replay or in a later batch.
	Confirmed bool `json:"confirmed"`
	// Runs and Failures count the times that Scenarios themselves were played, and failed.
	Runs     int `json:"runs"`
	Failures int `json:"failures"`
	// File is where it was saved.
	File string `json:"file,omitempty"`
	// Replay is a command that plays File; the caller, who knows the subject, fills it in.
	Replay string `json:"replay,omitempty"`

	Findings []judge.Finding `json:"-"`
	// Fault is a crash, a hang, a leak or an unsupported request.
	Fault error `json:"-"`
	// Scenarios has one scenario, unless it fails only with others beside it, or needs none at all.
	Scenarios []scenario.Scenario `json:"-"`
	// Repeatable means that it showed again when played again, and Wide that its margins are wide enough for real time.
	Repeatable bool `json:"-"`
	Wide       bool `json:"-"`
	// Log is what a Go controller logged through its context.
	Log string `json:"-"`
	// saved is what File holds.
	saved []byte
	// final means that the work on it has ended, and was not cut short.
	final bool
}

// shrunk is the rank of a counterexample that fails alone.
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

// best returns the best counterexample so far under a requirement, or nil. A fault is under the empty one.
func (h *hunt) best(requirement oracle.Requirement) (best *Counterexample) {
	for _, c := range h.cases {
		if c.Requirement == requirement && c.Message != "" && (best == nil || c.rank() > best.rank()) {
			best = c
		}
	}
	return best
}

// chosen returns the best counterexample for each requirement that was broken, after the fault if there was one.
func (h *hunt) chosen() (all []*Counterexample) {
	for _, requirement := range slices.Concat([]oracle.Requirement{""}, oracle.Requirements()) {
		if c := h.best(requirement); c != nil {
			t := h.trail(requirement)
			c.Sightings, c.Confirmed = max(t.sightings, 1), c.Repeatable || t.rounds > 1
			all = append(all, c)
		}
	}
	// What could not be shrunk may be named after anything that was in it, so it is told only for want of better.
	if unshrunk := func(c *Counterexample) bool { return c.Fault == nil && c.final && c.rank() < shrunk }; slices.ContainsFunc(all, unshrunk) {
		rounds := func(c *Counterexample) int { return h.trail(c.Requirement).rounds }
		best := slices.MaxFunc(all, func(a, b *Counterexample) int {
			return cmp.Or(a.rank()-b.rank(), rounds(a)-rounds(b), a.Sightings-b.Sightings)
		})
		all = slices.DeleteFunc(all, func(c *Counterexample) bool { return unshrunk(c) && c != best })
	}
	return all
}

// report is the result so far.
func (h *hunt) report() Result {
	r := h.result
	r.APIVersion, r.Seed, r.Counterexamples = scenario.APIVersion, h.Seed, []Counterexample{}
	for _, c := range h.chosen() {
		r.Counterexamples = append(r.Counterexamples, *c)
	}
	return r
}

// Status is the exit status, with the reason if the hunt could not judge.
func (r Result) Status() (int, error) {
	switch {
	case slices.ContainsFunc(r.Counterexamples, func(c Counterexample) bool { return c.Confirmed }):
		return report.ExitFailed, nil
	case len(r.Counterexamples) > 0:
		return report.ExitUnjudged, fmt.Errorf("%s showed once, and was not confirmed", r.Counterexamples[0].Cause)
	case r.Err() != nil:
		return report.ExitUnjudged, r.Err()
	}
	return report.ExitOK, nil
}
