package report

import (
	"io"

	"github.com/evictcheck/evictcheck/internal/text/plain"
)

// apiVersion is the version of the stored format. Fields may be added within a version.
const apiVersion = "evictcheck/v1"

const documentKind = "Report"

type header struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

// document adds summaries for other programs' sake. Read ignores them and works them out again.
type document struct {
	header
	Totals       Totals     `json:"totals"`
	Slack        *Slack     `json:"slack"`
	Note         string     `json:"note"`
	Requirements []Standing `json:"requirements"`
	*Report
}

// WriteJSON writes the stored format, which [Read] reads.
func (r *Report) WriteJSON(w io.Writer) error {
	return plain.WriteJSON(w, document{header{apiVersion, documentKind}, r.Totals(), r.Slack(), ExtendedNote, r.Standings(), r})
}
