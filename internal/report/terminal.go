package report

import (
	"strings"
	"unicode/utf8"

	"github.com/evictcheck/evictcheck/internal/text/plain"
)

// Color is a terminal colour. It only ever repeats what the words say.
type Color string

// The colours, as SGR parameters. The zero Color changes nothing.
const (
	Bold   Color = "1"
	Dim    Color = "2"
	Red    Color = "31"
	Green  Color = "32"
	Yellow Color = "33"
)

// Color is the colour of a status.
func (s Status) Color() Color {
	return map[Status]Color{Kept: Green, Broken: Red, BrokenWaived: Yellow, PartlyTested: Yellow, NotTested: Dim}[s]
}

// Paint makes text safe for a terminal and, if the options allow, colours it.
func (o TextOptions) Paint(c Color, text string) string {
	if !o.Color || c == "" || text == "" {
		return plain.Text(text)
	}
	return "\x1b[" + string(c) + "m" + plain.Text(text) + "\x1b[0m"
}

// Cell is one cell of a table on a terminal.
type Cell struct {
	Text  string
	Color Color
}

// Table aligns rows of equal length under the first, which is the heading.
// text/tabwriter would count the colour codes as width.
func (o TextOptions) Table(rows [][]Cell) string {
	width := func(c Cell) int { return utf8.RuneCountInString(plain.Text(c.Text)) }
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], width(cell))
		}
	}
	var table strings.Builder
	for n, row := range rows {
		line := ""
		for i, cell := range row {
			if n == 0 {
				cell.Color = Bold
			}
			line += o.Paint(cell.Color, cell.Text) + strings.Repeat(" ", widths[i]-width(cell)+2)
		}
		table.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return table.String()
}

// ExitColor is the colour of a summary that ends in that exit status.
func ExitColor(status int) Color {
	return map[int]Color{ExitOK: Green, ExitFailed: Red, ExitUnjudged: Yellow}[status]
}
