package report

import (
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/text/plain"
)

//go:embed page
var pageFiles embed.FS

// Templates returns the parts that evictcheck's pages share: "head", "status" and
// "verdict". Users' text goes through the function "text", or "lines".
func Templates() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"text":  func(v any) string { return plain.Text(fmt.Sprint(v)) },
		"lines": func(s string) string { return plain.Lines(strings.TrimSpace(s)) },
		"isWeb": func(link string) bool {
			return strings.HasPrefix(link, "https://") || strings.HasPrefix(link, "http://")
		},
		"terms": func() string { return Terms },
		"note":  func() string { return ExtendedNote },
		"style": func(name string) (template.CSS, error) {
			css, err := pageFiles.ReadFile("page/" + name + ".css")
			return template.CSS(css), err
		},
	}).ParseFS(pageFiles, "page/*.html"))
}

type page struct {
	*Report
	CommandLabel string
	Rows         []pageRow
	// What got Worse and the other Failures stand above the tables, and Others below.
	Worse, Failures, Others []pageSection
}

type pageRow struct {
	Standing
	Evidence []pageSection
}

type pageSection struct {
	Result
	// Anchor is a number, because a name need be neither unique nor fit for a URL.
	Anchor   int
	Timeline *timeline
	Source   string
}

// WriteHTML writes one page that needs no script, no network and no other file.
func (r *Report) WriteHTML(w io.Writer) error {
	p := page{Report: r, CommandLabel: r.commandLabel()}
	var sections []pageSection
	for i, s := range r.Scenarios {
		sections = append(sections, pageSection{Result: s, Anchor: i + 1, Timeline: newTimeline(s), Source: s.source()})
	}
	order := []judge.Verdict{judge.Fail, judge.Inconclusive, judge.Waived, judge.Skipped, judge.Pass}
	slices.SortStableFunc(sections, func(a, b pageSection) int {
		return cmp.Compare(slices.Index(order, a.Verdict), slices.Index(order, b.Verdict))
	})
	for _, section := range sections {
		if _, worse := r.Baseline.worse(section.Name); worse {
			p.Worse = append(p.Worse, section)
		} else if section.Verdict == judge.Fail {
			p.Failures = append(p.Failures, section)
		} else {
			p.Others = append(p.Others, section)
		}
	}
	for _, standing := range r.Standings() {
		row := pageRow{Standing: standing}
		for _, section := range sections {
			if slices.Contains(section.Broke(), standing.ID) {
				row.Evidence = append(row.Evidence, section)
			}
		}
		p.Rows = append(p.Rows, row)
	}
	return Templates().ExecuteTemplate(w, "report", p)
}

// source is the scenario as a file that can be run again.
func (s Result) source() string {
	var parsed scenario.Scenario
	if json.Unmarshal(s.Scenario, &parsed) == nil {
		if text, err := scenario.Marshal(parsed); err == nil {
			return string(text)
		}
	}
	return string(s.Scenario)
}
