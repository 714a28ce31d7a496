package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/text/plain"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// TextOptions shape the text report.
type TextOptions struct {
	Color bool
	// Verbose adds the scenarios that passed, descriptions, and every pod's window.
	Verbose bool
}

// maxStory is how many lines a scenario gets, unless the report is verbose.
const maxStory = 8

// shortRun is the most scenarios for which the table leaves out the requirements that were not tested.
const shortRun = 10

var verdictLabels = map[judge.Verdict]Cell{
	judge.Pass:         {"PASS", Green},
	judge.Waived:       {"WAIVED", Yellow},
	judge.Fail:         {"FAIL", Red},
	judge.Inconclusive: {"INCONCLUSIVE", Yellow},
	judge.Skipped:      {"SKIPPED", Dim},
}

// WriteText writes the report for a terminal. What matters most comes last, where it stays on the screen.
func (r *Report) WriteText(w io.Writer, o TextOptions) error {
	var out strings.Builder
	for _, verdict := range []judge.Verdict{judge.Pass, judge.Skipped, judge.Waived, judge.Inconclusive, judge.Fail} {
		before := out.Len()
		for _, s := range r.Scenarios {
			if s.Verdict == verdict && (o.Verbose || s.judged() && len(s.Story()) > 0) {
				writeScenario(&out, s, o)
			}
		}
		for _, gap := range r.Gaps() {
			if gap.Verdict == verdict && !o.Verbose {
				label := verdictLabels[verdict]
				fmt.Fprintf(&out, "%s  %s\n", o.Paint(label.Color, label.Text), plain.Text(strings.Join(gap.Scenarios, ", ")))
				writeIndented(&out, gap.Reason)
			}
		}
		if out.Len() > before {
			out.WriteString("\n")
		}
	}

	rows := [][]Cell{{{Text: "REQUIREMENT"}, {Text: "LEVEL"}, {Text: "RESULT"}, {Text: "SCENARIOS"}, {Text: "ANSWERED BY"}}}
	for _, s := range r.Standings() {
		// A short run leaves most of them untested, and their rows would push its findings off the screen.
		if s.Status == NotTested && len(r.Scenarios) <= shortRun && !o.Verbose {
			continue
		}
		rows = append(rows, []Cell{
			{Text: string(s.ID)}, {Text: s.Level}, {string(s.Status), s.Status.Color()}, {Text: s.Count()}, {Text: shorten(s.AnsweredBy(), 40)},
		})
	}
	out.WriteString(o.Table(rows))
	if left := len(oracle.Requirements()) + 1 - len(rows); left > 0 {
		fmt.Fprintf(&out, "%s not tested.\n", count(left, "other requirement"))
	}
	fmt.Fprintf(&out, "\n%s\n", o.Paint(Dim, ExtendedNote))
	fmt.Fprintln(&out, o.Paint(Dim, Terms))
	fmt.Fprintln(&out, plain.Text(r.Setting()))
	if r.Command != "" {
		fmt.Fprintln(&out, plain.Text(r.commandLabel()+": "+r.Command))
	}
	color := ExitColor(r.ExitStatus())
	fmt.Fprintln(&out, o.Paint(color, fmt.Sprintf("%s in %s: %s", count(len(r.Scenarios), "scenario"), r.Took, r.Totals())))
	if note := r.CoreWaived(); note != "" {
		fmt.Fprintln(&out, o.Paint(Red, note))
	}
	if advice := r.StretchAdvice(); advice != "" {
		fmt.Fprintln(&out, o.Paint(Yellow, advice))
	}
	if r.Baseline != nil {
		writeComparison(&out, r.Baseline, color, o)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (r *Report) commandLabel() string {
	if r.Rejudged {
		return "Recorded with"
	}
	return "Reproduce with"
}

func writeScenario(out *strings.Builder, s Result, o TextOptions) {
	label := verdictLabels[s.Verdict]
	heading := s.Name
	if broke := s.Broke(); len(broke) > 0 {
		heading += "  [" + join(broke) + "]"
	}
	fmt.Fprintf(out, "%s  %s\n", o.Paint(label.Color, label.Text), plain.Text(heading))
	lines := s.Story()
	if o.Verbose {
		lines = s.details()
	} else {
		if len(lines) > maxStory {
			lines = append(lines[:maxStory-1], fmt.Sprintf("and %d more", len(lines)-maxStory+1))
		}
		lines = append(lines, s.Background()...)
	}
	for _, line := range lines {
		writeIndented(out, line)
	}
}

// details is all that there is to say about a scenario.
func (s Result) details() []string {
	var lines []string
	if s.Description != "" {
		lines = append(lines, s.Description)
	}
	lines = slices.Concat(lines, s.Story(), s.Background())
	for _, p := range s.Pods {
		lines = append(lines, "pod "+p.Name+": "+p.Fate())
	}
	if s.Attempts > 1 {
		lines = append(lines, fmt.Sprintf("played %d times; this is the last", s.Attempts))
	}
	return lines
}

// writeIndented indents every line, so that users' text cannot pass for a verdict.
func writeIndented(out *strings.Builder, text string) {
	for line := range strings.SplitSeq(plain.Lines(strings.TrimSpace(text)), "\n") {
		fmt.Fprintf(out, "      %s\n", line)
	}
}

func writeComparison(out *strings.Builder, c *Comparison, color Color, o TextOptions) {
	out.WriteString("\n")
	for _, group := range []struct {
		label   Cell
		changes []Change
	}{{Cell{"BETTER", Green}, c.Better}, {Cell{"UNKNOWN", Yellow}, c.Unknown}, {Cell{"WORSE", Red}, c.Worse}} {
		for _, change := range group.changes {
			fmt.Fprintf(out, "%s  %s\n", o.Paint(group.label.Color, group.label.Text), plain.Text(change.Scenario))
			writeIndented(out, change.String())
		}
	}
	if c.Caution != "" {
		fmt.Fprintln(out, o.Paint(Yellow, c.Caution))
	}
	if len(c.Worse) > 0 {
		fmt.Fprintln(out, o.Paint(color, "The run fails: with a baseline, what got worse counts, even if it is waived."))
	} else if len(c.Unknown) == 0 {
		fmt.Fprintln(out, o.Paint(color, "Nothing got worse, and with a baseline only that counts."))
	}
	fmt.Fprintln(out, o.Paint(color, c.String()))
}
