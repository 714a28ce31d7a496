package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"github.com/evictcheck/evictcheck/internal/plain"
)

// APIVersion is the version of the stored format. Fields may be added within a version.
const APIVersion = "evictcheck/v1"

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
	data, err := json.MarshalIndent(document{header{APIVersion, documentKind}, r.Totals(), r.Slack(), ExtendedNote, r.Standings(), r}, "", "  ")
	if err != nil {
		return err
	}
	// JSON is printed on terminals too, and encoding/json leaves DEL, C1 controls and bidi marks as they are.
	var out bytes.Buffer
	out.Grow(len(data) + 1)
	for _, c := range string(data) {
		if c >= 0x7f && plain.Unsafe(c) {
			fmt.Fprintf(&out, `\u%04x`, c)
		} else {
			out.WriteRune(c)
		}
	}
	out.WriteByte('\n')
	_, err = out.WriteTo(w)
	return err
}
