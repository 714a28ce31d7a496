// Package matrix sets several runs side by side: requirements against releases.
package matrix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/text/redact"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// Reference is the reference controller's name as a subject and as a column.
const Reference = "reference"

// Matrix is a table with a column for each run.
type Matrix struct{ Columns []Column }

// Column is one run: its report, or why there is none.
type Column struct {
	Title  string
	Report *report.Report
	Err    error
}

// FromReports tabulates saved reports, in the order given. Their histories are
// judged again, so that the columns agree on the rule: the reference's under the
// strict profile, and the others' under the profile and waivers given.
func FromReports(reports []*report.Report, profile string, waivers judge.Waivers) Matrix {
	var m Matrix
	for _, r := range reports {
		column := Column{Title: r.Subject()}
		switch r.Subject() {
		case Reference:
			column.Report = r.Rejudge(oracle.ProfileStrict, judge.Waivers{})
		case "kubernetes":
			column.Title = strings.TrimPrefix(r.KubernetesVersion, "v")
			fallthrough
		default:
			column.Report = r.Rejudge(profile, waivers)
		}
		if title := []rune(column.Title); len(title) > 24 {
			column.Title = string(title[:23]) + "…"
		}
		base := column.Title
		for n := 2; slices.ContainsFunc(m.Columns, func(c Column) bool { return c.Title == column.Title }); n++ {
			column.Title = fmt.Sprintf("%s #%d", base, n)
		}
		m.Columns = append(m.Columns, column)
	}
	return m
}

// ExitStatus is 1 if a scenario failed in any column, else 3 if any could not be judged, else 0.
func (m Matrix) ExitStatus() int {
	status := report.ExitOK
	for _, c := range m.Columns {
		switch {
		case c.Report != nil && c.Report.ExitStatus() == report.ExitFailed:
			return report.ExitFailed
		case c.Report == nil || c.Report.ExitStatus() == report.ExitUnjudged:
			status = report.ExitUnjudged
		}
	}
	return status
}

// row is one requirement, with a status for each column.
type row struct {
	ID       oracle.Requirement
	Level    string
	Statuses []report.Status
}

func (m Matrix) rows() []row {
	var rows []row
	for _, s := range new(report.Report).Standings() {
		rows = append(rows, row{s.ID, s.Level, slices.Repeat([]report.Status{report.NotTested}, len(m.Columns))})
	}
	for i, c := range m.Columns {
		if c.Report != nil {
			for j, s := range c.Report.Standings() {
				rows[j].Statuses[i] = s.Status
			}
		}
	}
	return rows
}

// example is one finding that shows how a requirement is broken.
type example struct {
	ID                         oracle.Requirement
	Column, Scenario, Sentence string
	Waived                     bool
}

// examples has a finding for each broken requirement, from the last column that
// breaks it. A column that fails on it comes before one where it is waived.
func (m Matrix) examples() []example {
	var examples []example
	for _, row := range m.rows() {
		for _, wanted := range []report.Status{report.Broken, report.BrokenWaived} {
			last := -1
			for i, status := range row.Statuses {
				if status == wanted {
					last = i
				}
			}
			if last >= 0 {
				examples = append(examples, m.Columns[last].plainest(row.ID, wanted == report.BrokenWaived))
				break
			}
		}
	}
	return examples
}

// plainest picks the finding that takes least explaining.
func (c Column) plainest(id oracle.Requirement, waived bool) example {
	var best example
	var least []int
	for _, s := range c.Report.Scenarios {
		for _, f := range s.Findings {
			if f.Requirement != id && !slices.Contains(f.Requirements, id) {
				continue
			}
			cost := []int{unless(f.Waived == waived), len(f.Requirements), unless(slices.Contains(s.History.About, id)), len(s.History.Workloads), unless(len(s.Links) > 0), len(s.History.Steps)}
			if least == nil || slices.Compare(cost, least) < 0 {
				best, least = example{id, c.Title, s.Name, report.Sentence(f), waived}, cost
			}
		}
	}
	return best
}

func unless(good bool) int {
	if good {
		return 0
	}
	return 1
}

// Setting says what the column ran, and how it was judged.
func (c Column) Setting() string {
	if c.Report == nil {
		return redact.New().Text(fmt.Sprintf("did not run: %v", c.Err))
	}
	if note := c.Report.CoreWaived(); note != "" {
		return c.Report.Setting() + ". " + note
	}
	return c.Report.Setting()
}

// Gaps lists the scenarios that say nothing about the column's subject, grouped by reason.
func (c Column) Gaps() []string {
	if c.Report == nil {
		return nil
	}
	var lines []string
	for _, gap := range c.Report.Gaps() {
		lines = append(lines, fmt.Sprintf("%s %s: %s", gap.Verdict, strings.Join(gap.Scenarios, ", "), gap.Reason))
	}
	return lines
}

// Outcome counts the requirements that the column keeps.
func (c Column) Outcome() string {
	if c.Report == nil {
		return "no result"
	}
	kept, all := map[string]int{}, map[string]int{}
	unknown := map[report.Status]int{}
	for _, s := range c.Report.Standings() {
		switch s.Status {
		case report.PartlyTested, report.NotTested:
			unknown[s.Status]++
		case report.Kept:
			kept[s.Level]++
			all[s.Level]++
		default:
			all[s.Level]++
		}
	}
	outcome := fmt.Sprintf("keeps %d of %d core and %d of %d extended requirements", kept["core"], all["core"], kept["extended"], all["extended"])
	for _, status := range []report.Status{report.PartlyTested, report.NotTested} {
		if unknown[status] > 0 {
			outcome += fmt.Sprintf("; %d %s", unknown[status], status)
		}
	}
	return outcome
}
