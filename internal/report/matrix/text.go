package matrix

import (
	"fmt"
	"io"
	"strings"

	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/text/plain"
)

// WriteText writes the table for a terminal, then an example of each broken requirement, then each column's totals.
func (m Matrix) WriteText(w io.Writer, o report.TextOptions) error {
	table := [][]report.Cell{{{Text: "REQUIREMENT"}, {Text: "LEVEL"}}}
	for _, c := range m.Columns {
		table[0] = append(table[0], report.Cell{Text: c.Title})
	}
	for _, row := range m.rows() {
		cells := []report.Cell{{Text: string(row.ID)}, {Text: row.Level}}
		for _, status := range row.Statuses {
			cells = append(cells, report.Cell{Text: string(status), Color: status.Color()})
		}
		table = append(table, cells)
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%s\n%s\n\n", o.Table(table), o.Paint(report.Dim, report.ExtendedNote))

	examples := m.examples()
	for _, e := range examples {
		color := report.Red
		if e.Waived {
			color = report.Yellow
		}
		fmt.Fprintf(&out, "%s  %s\n", o.Paint(color, string(e.ID)), o.Paint(report.Dim, e.Scenario+", on "+e.Column))
		out.WriteString(indent(e.Sentence))
	}
	if len(examples) > 0 {
		out.WriteString("\n")
	}

	for _, c := range m.Columns {
		color := report.ExitColor(Matrix{[]Column{c}}.ExitStatus())
		fmt.Fprintf(&out, "%s  %s\n%s", o.Paint(report.Bold, c.Title), o.Paint(color, c.Outcome()), indent(c.Setting()))
		if c.Report != nil {
			out.WriteString(indent(fmt.Sprintf("scenarios: %s, in %s", c.Report.Totals(), c.Report.Took)))
		}
		for _, gap := range c.Gaps() {
			out.WriteString(indent(gap))
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func indent(text string) string {
	return "      " + strings.ReplaceAll(plain.Lines(strings.TrimSpace(text)), "\n", "\n      ") + "\n"
}
