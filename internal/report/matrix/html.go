package matrix

import (
	_ "embed"
	"io"

	"github.com/evictcheck/evictcheck/internal/report"
)

//go:embed matrix.html
var page string

// WriteHTML writes one page that needs no script, no network and no other file.
func (m Matrix) WriteHTML(w io.Writer) error {
	t, err := report.Templates().New("matrix").Parse(page)
	if err != nil {
		return err
	}
	return t.Execute(w, struct {
		Columns  []Column
		Rows     []row
		Examples []example
	}{m.Columns, m.rows(), m.examples()})
}
