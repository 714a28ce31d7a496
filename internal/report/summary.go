package report

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// Status is what a whole run shows about one requirement.
type Status string

// The statuses. A requirement is kept only if a scenario could have caught it being broken,
// and every scenario that is about it was judged.
const (
	Kept         Status = "kept"
	Broken       Status = "broken"
	BrokenWaived Status = "broken but waived"
	PartlyTested Status = "partly tested"
	NotTested    Status = "not tested"
)

// Standing is one row of the table of requirements.
type Standing struct {
	ID     oracle.Requirement `json:"id"`
	Level  string             `json:"level"`
	Status Status             `json:"status"`
	// Tested counts the scenarios that exercised or broke it.
	Tested int `json:"tested"`
	// BrokenBy names the scenarios that broke it.
	BrokenBy []string `json:"brokenBy"`
	// Component is who answered for it, or "" for nobody.
	Component string `json:"component"`
}

// Standings returns a row for every requirement, the core ones first.
func (r *Report) Standings() []Standing {
	var rows []Standing
	unjudged := r.unjudgedRequirements()
	for _, id := range oracle.Requirements() {
		rows = append(rows, r.standing(id, slices.Contains(unjudged, id)))
	}
	return rows
}

func (r *Report) standing(id oracle.Requirement, gap bool) Standing {
	row := Standing{ID: id, Level: "core", Status: NotTested, BrokenBy: []string{}, Component: r.component(id, nil)}
	if id.Extended() {
		row.Level = "extended"
	}
	failed := false
	var breakers, answerers []string
	for _, s := range r.Scenarios {
		if !s.judged() {
			continue
		}
		broken := false
		for _, f := range s.Findings {
			if slices.Contains(requirementsOf(f), id) {
				broken = true
				failed = failed || r.fails(f, id)
			}
		}
		if broken {
			row.BrokenBy, breakers = append(row.BrokenBy, s.Name), append(breakers, r.component(id, s.History))
		}
		if broken || slices.Contains(s.Exercised, id) {
			row.Tested, answerers = row.Tested+1, append(answerers, r.component(id, s.History))
		}
	}
	if len(breakers) > 0 {
		answerers = breakers
	}
	if slices.Sort(answerers); len(answerers) > 0 {
		row.Component = strings.Join(slices.Compact(answerers), " and ")
	}
	if r.onCluster() && row.Component == target.Kubernetes {
		row.Component = clustersOwn
	}
	switch {
	case failed:
		row.Status = Broken
	case len(row.BrokenBy) > 0:
		row.Status = BrokenWaived
	case row.Tested > 0 && gap:
		row.Status = PartlyTested
	case row.Tested > 0:
		row.Status = Kept
	}
	return row
}

// unjudgedRequirements are those that scenarios with no verdict list. Where nobody evicts for devices, theirs leave no gap.
func (r *Report) unjudgedRequirements() (ids []oracle.Requirement) {
	type step struct {
		AllocateClaim *struct{} `json:"allocateClaim"`
	}
	for _, s := range r.Scenarios {
		var file struct {
			Requirements []oracle.Requirement `json:"requirements"`
			Steps        []step               `json:"steps"`
		}
		if s.judged() || json.Unmarshal(s.Scenario, &file) != nil {
			continue
		}
		if r.Components.DeviceEviction != "" || !slices.ContainsFunc(file.Steps, func(s step) bool { return s.AllocateClaim != nil }) {
			ids = append(ids, file.Requirements...)
		}
	}
	return ids
}

// fails reports whether f fails the run on account of id. A finding that takes
// two waivers and has one fails on account of the other alone.
func (r *Report) fails(f judge.Finding, id oracle.Requirement) bool {
	inForce := func(id oracle.Requirement) bool { return !slices.Contains(r.Waived, id) }
	return !f.Waived && (inForce(id) || !slices.ContainsFunc(requirementsOf(f), inForce))
}

func requirementsOf(f judge.Finding) []oracle.Requirement {
	if len(f.Requirements) == 0 {
		return []oracle.Requirement{f.Requirement}
	}
	return f.Requirements
}

// component is who answers for a requirement: in one history, if that is given.
func (r *Report) component(id oracle.Requirement, in *judge.History) string {
	switch id {
	case oracle.DefaultTolerations:
		return r.Components.Admission
	case oracle.DaemonSetTolerations:
		return r.Components.DaemonSet
	case oracle.NodeFailure:
		return r.Components.NodeLifecycle
	case oracle.EmptyEffect, oracle.RuleStatus, oracle.DeviceResync:
		return r.Components.DeviceEviction
	case oracle.ShutdownLoop:
		return r.Components.ShutdownGuard
	default:
		if in != nil && slices.ContainsFunc(in.Pods, func(p judge.Pod) bool { return len(p.Claims) > 0 }) {
			return r.Components.DeviceEviction
		}
		return r.Components.TaintEviction
	}
}

// Totals counts scenarios by verdict.
type Totals struct {
	Pass         int `json:"pass"`
	Waived       int `json:"waived"`
	Fail         int `json:"fail"`
	Inconclusive int `json:"inconclusive"`
	Skipped      int `json:"skipped"`
}

// Totals counts the report's scenarios.
func (r *Report) Totals() Totals {
	var t Totals
	for _, s := range r.Scenarios {
		switch s.Verdict {
		case judge.Pass:
			t.Pass++
		case judge.Waived:
			t.Waived++
		case judge.Fail:
			t.Fail++
		case judge.Inconclusive:
			t.Inconclusive++
		case judge.Skipped:
			t.Skipped++
		}
	}
	return t
}

// Gap is the scenarios that were skipped, or inconclusive, for one reason.
type Gap struct {
	Verdict   judge.Verdict
	Reason    string
	Scenarios []string
}

// Gaps lists all the scenarios that say nothing about the subject.
func (r *Report) Gaps() []Gap {
	var gaps []Gap
	for _, s := range r.Scenarios {
		if s.judged() {
			continue
		}
		i := slices.IndexFunc(gaps, func(g Gap) bool { return g.Verdict == s.Verdict && g.Reason == s.Reason })
		if i < 0 {
			i, gaps = len(gaps), append(gaps, Gap{Verdict: s.Verdict, Reason: s.Reason})
		}
		gaps[i].Scenarios = append(gaps[i].Scenarios, s.Name)
	}
	return gaps
}

// Slack is the range of lateness that the run's scenarios allowed.
type Slack struct {
	Min judge.Seconds `json:"min"`
	Max judge.Seconds `json:"max"`
}

// Slack returns nil if nothing ran.
func (r *Report) Slack() *Slack {
	var all []judge.Seconds
	for _, s := range r.Scenarios {
		if s.History != nil {
			all = append(all, judge.InSeconds(s.History.Conditions.Slack))
		}
	}
	if len(all) == 0 {
		return nil
	}
	return &Slack{Min: slices.Min(all), Max: slices.Max(all)}
}

// The exit statuses that a report can call for.
const (
	ExitOK       = 0
	ExitFailed   = 1
	ExitUnjudged = 3
)

// ExitStatus is 1 if a scenario failed, else 3 if one was inconclusive or none
// ran, else 0. With a baseline, only what got worse counts.
func (r *Report) ExitStatus() int {
	t := r.Totals()
	failed, unjudged := t.Fail, t.Inconclusive
	if r.Baseline != nil {
		failed, unjudged = len(r.Baseline.Worse), len(r.Baseline.Unknown)
	}
	switch {
	case failed > 0:
		return ExitFailed
	case unjudged > 0 || t.Pass+t.Waived+t.Fail == 0:
		return ExitUnjudged
	default:
		return ExitOK
	}
}
