package matrix

import (
	"fmt"
	"io"
	"strings"

	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/text/plain"
)

var markdownStatus = map[report.Status]string{
	report.Kept:         "kept",
	report.Broken:       "**broken**",
	report.BrokenWaived: "*broken but waived*",
	report.PartlyTested: "partly tested",
	report.NotTested:    "not tested",
}

var markdownEscaper = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "$", `\$`,
	"<", "&lt;", ">", "&gt;", "&", "&amp;",
)

func markdownText(s string) string { return markdownEscaper.Replace(plain.Text(s)) }

// WriteMarkdown writes the matrix in GitHub's Markdown.
func (m Matrix) WriteMarkdown(w io.Writer) error {
	var out strings.Builder
	out.WriteString("| requirement | level |")
	for _, c := range m.Columns {
		fmt.Fprintf(&out, " %s |", markdownText(c.Title))
	}
	fmt.Fprintf(&out, "\n|%s\n", strings.Repeat("---|", len(m.Columns)+2))
	for _, row := range m.rows() {
		fmt.Fprintf(&out, "| `%s` | %s |", row.ID, row.Level)
		for _, status := range row.Statuses {
			fmt.Fprintf(&out, " %s |", markdownStatus[status])
		}
		out.WriteString("\n")
	}
	fmt.Fprintf(&out, "\n%s\n", report.ExtendedNote)

	if examples := m.examples(); len(examples) > 0 {
		out.WriteString("\n| broken | on | scenario | finding |\n|---|---|---|---|\n")
		for _, e := range examples {
			fmt.Fprintf(&out, "| `%s` | %s | %s | %s |\n", e.ID, markdownText(e.Column), markdownText(e.Scenario), markdownText(e.Sentence))
		}
	}

	out.WriteString("\n| column | run | scenarios |\n|---|---|---|\n")
	for _, c := range m.Columns {
		var scenarios []string
		if c.Report != nil {
			scenarios = append([]string{c.Report.Totals().String()}, c.Gaps()...)
		}
		fmt.Fprintf(&out, "| %s | %s | %s |\n", markdownText(c.Title), markdownText(c.Setting()), markdownText(strings.Join(scenarios, "; ")))
	}
	_, err := io.WriteString(w, out.String())
	return err
}
