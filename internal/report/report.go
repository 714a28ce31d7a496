// Package report turns the histories of a run into verdicts, and writes them
// for terminals, programs (JSON, JUnit) and browsers.
//
// The JSON form is a stored format. It holds every scenario and its history, so
// a saved report can be judged again, compared with a later one, or tabulated.
package report

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// Run says how the scenarios were run.
type Run struct {
	Info    target.Info
	Profile string
	Waivers judge.Waivers
	Stretch int
	// Command is the command line, program first. Credentials are taken out of it.
	Command     []string
	Started     time.Time
	Took        time.Duration
	ToolVersion string
}

// Entry is one scenario and what was observed of it.
type Entry struct {
	Scenario scenario.Scenario
	// History is nil if the scenario was skipped, and Skipped then says why.
	History  *judge.History
	Skipped  string
	Attempts int
	// Judged is the oracle's result on History under the run's waivers, if the caller has it already.
	Judged *judge.Result
	// Log is what the subject wrote meanwhile, redacted already.
	Log string
}

// Report is the outcome of a run.
type Report struct {
	ToolVersion       string            `json:"toolVersion"`
	Target            string            `json:"target"`
	Cluster           string            `json:"cluster,omitempty"`
	KubernetesVersion string            `json:"kubernetesVersion"`
	Components        target.Components `json:"components"`
	Profile           string            `json:"profile"`
	// Waived lists the waivers in force.
	Waived []oracle.Requirement `json:"waived"`
	// Stretch is the factor by which the scenarios' times were lengthened, or 0. Histories and findings give real times.
	Stretch int `json:"stretch,omitempty"`
	// Command reproduces the run, in a POSIX shell.
	Command string `json:"command,omitempty"`
	// Rejudged means that the verdicts are not those that Command printed.
	Rejudged  bool          `json:"rejudged,omitempty"`
	Started   time.Time     `json:"started"`
	Took      judge.Seconds `json:"took"`
	Baseline  *Comparison   `json:"baseline,omitempty"`
	Scenarios []Result      `json:"scenarios"`
}

// Result is one scenario's part of a report.
type Result struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Links       []string `json:"links,omitempty"`

	Verdict judge.Verdict `json:"verdict"`
	// Reason says why the scenario was skipped or inconclusive.
	Reason    string               `json:"reason,omitempty"`
	Attempts  int                  `json:"attempts,omitempty"`
	Findings  []judge.Finding      `json:"findings"`
	Exercised []oracle.Requirement `json:"exercised"`
	Pods      []Pod                `json:"pods"`
	Loops     []judge.Loop         `json:"loops,omitempty"`
	// Kubernetes says, of a scenario that failed, whether stock Kubernetes does the same.
	Kubernetes string `json:"kubernetes,omitempty"`
	// Log is what the subject wrote during a scenario that failed.
	Log string `json:"log,omitempty"`

	// Scenario is in the scenario file format. It is kept unparsed, so that a
	// report still opens if the rules for scenario files grow stricter.
	Scenario json.RawMessage `json:"scenario,omitempty"`
	History  *judge.History  `json:"history,omitempty"`
}

// Pod sets what the rule gives for a pod beside what became of it.
type Pod struct {
	Name      string         `json:"name"`
	EvictedAt *judge.Seconds `json:"evictedAt"`
	// Windows are when the rule lets it be evicted, with no waiver.
	Windows []Window `json:"windows"`
	// Required is true if it may not be kept to the end.
	Required bool   `json:"required"`
	Why      string `json:"why,omitempty"`
}

// Window is a span of a scenario. To is nil if it has no end.
type Window struct {
	From judge.Seconds  `json:"from"`
	To   *judge.Seconds `json:"to"`
}

// New returns the report on the entries, and judges those that have not been.
func New(run Run, entries []Entry) *Report {
	secrets := secretsOf(run)
	r := &Report{
		ToolVersion:       run.ToolVersion,
		Target:            run.Info.Name,
		Cluster:           secrets.Text(run.Info.Cluster),
		KubernetesVersion: run.Info.KubernetesVersion,
		Components:        redactComponents(secrets, run.Info.Components),
		Profile:           run.Profile,
		Waived:            orEmpty(run.Waivers.List()),
		Command:           ShellQuote(secrets.Arguments(run.Command)),
		Started:           run.Started.UTC().Truncate(time.Second),
		Took:              judge.InSeconds(run.Took),
		Scenarios:         make([]Result, len(entries)),
	}
	if run.Stretch > 1 {
		r.Stretch = run.Stretch
	}
	for i, e := range entries {
		// Only a scenario that could not have run fails to marshal; its verdict needs no copy of it.
		definition, _ := json.Marshal(e.Scenario)
		s := Result{
			Name: e.Scenario.Name, Description: e.Scenario.Description, Links: e.Scenario.Links,
			Reason: e.Skipped, Attempts: e.Attempts, Scenario: definition, History: redactHistory(secrets, e.History), Log: e.Log,
		}
		if e.Judged != nil {
			s.take(*e.Judged)
		} else {
			s.judge(run.Waivers)
		}
		s.Reason = secrets.Text(s.Reason)
		r.Scenarios[i] = s
	}
	return r
}

// Rejudge returns a new report on the same histories, under other waivers.
func (r *Report) Rejudge(profile string, waivers judge.Waivers) *Report {
	again := *r
	again.Scenarios = slices.Clone(r.Scenarios)
	again.Rejudged, again.Baseline = true, nil
	again.Profile, again.Waived = profile, orEmpty(waivers.List())
	for i := range again.Scenarios {
		again.Scenarios[i].Kubernetes = ""
		again.Scenarios[i].judge(waivers)
	}
	return &again
}

// Waivers returns the waivers in force.
func (r *Report) Waivers() judge.Waivers {
	// New and Read let in only known requirements.
	waivers, _ := judge.NewWaivers(oracle.ProfileStrict, r.Waived, nil)
	return waivers
}

func (s *Result) judge(waivers judge.Waivers) {
	if s.History == nil {
		s.take(judge.Result{Verdict: judge.Skipped, Reason: s.Reason})
	} else {
		s.take(judge.Judge(*s.History, waivers))
	}
}

func (s *Result) take(result judge.Result) {
	s.Verdict, s.Reason, s.Loops = result.Verdict, result.Reason, result.Loops
	s.Findings, s.Exercised = orEmpty(result.Findings), orEmpty(result.Exercised)
	s.Pods = make([]Pod, len(result.Pods))
	for i, outcome := range result.Pods {
		s.Pods[i] = newPod(outcome)
	}
}

// judged reports whether the scenario says anything about the subject.
func (s *Result) judged() bool {
	return s.Verdict != judge.Skipped && s.Verdict != judge.Inconclusive
}

func newPod(outcome judge.Outcome) Pod {
	pod := Pod{Name: outcome.Pod, Windows: WindowsOf(outcome), Required: outcome.Required, Why: outcome.Why}
	if outcome.EvictedAt != nil {
		pod.EvictedAt = new(judge.InSeconds(*outcome.EvictedAt))
	}
	return pod
}

// WindowsOf returns a pod's windows in seconds. It is never nil.
func WindowsOf(outcome judge.Outcome) []Window {
	windows := make([]Window, len(outcome.Windows))
	for i, span := range outcome.Windows {
		windows[i].From = judge.InSeconds(span.From)
		if span.To != judge.Never {
			windows[i].To = new(judge.InSeconds(span.To))
		}
	}
	return windows
}

// orEmpty keeps null out of the JSON, so that a reader can always iterate.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
