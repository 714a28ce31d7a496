package realtime

import (
	"fmt"
	"slices"

	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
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

// Counterexample is the smallest scenario found for one cause.
type Counterexample struct {
	Cause
	// Message is the finding in Scenario, or how the subject crashed.
	Message string `json:"message"`
	// Sightings counts the generated scenarios that failed with this cause, and Origin names the one that was shrunk.
	Sightings int    `json:"sightings"`
	Origin    string `json:"origin,omitempty"`
	// Confirmed means that the cause showed again in a later wave.
	Confirmed bool `json:"confirmed"`
	// Runs and Failures count the times that Scenario itself was played, and failed.
	Runs     int `json:"runs"`
	Failures int `json:"failures"`
	// File is where it was saved.
	File string `json:"file,omitempty"`
	// Replay is a command that plays File; the caller, who knows the subject, fills it in.
	Replay string `json:"replay,omitempty"`

	Scenario scenario.Scenario `json:"-"`
	// Together stands in for Scenario if no one scenario was seen to crash the subject.
	Together []scenario.Scenario `json:"-"`
	// saved is what File holds.
	saved []byte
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
