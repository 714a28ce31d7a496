package hunt

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/evictcheck/evictcheck/internal/text/plain"
)

// WriteText writes the result for a terminal.
func (r Result) WriteText(w io.Writer) error {
	var out strings.Builder
	for _, c := range r.Counterexamples {
		c.writeText(&out)
	}
	if len(r.Counterexamples) > 1 {
		fmt.Fprintf(&out, "In all, %d causes: %s\n", len(r.Counterexamples), r.causes())
	}
	took := time.Duration(r.Seconds * float64(time.Second)).Round(time.Second)
	fmt.Fprintf(&out, "Judged %d scenarios in %s on Kubernetes %s, with seed %d: %s\n", r.Judged(), took, plain.Text(r.KubernetesVersion), r.Seed, r.Counts())
	if len(r.Exercised) > 0 {
		fmt.Fprintf(&out, "\nScenarios that exercised each requirement:\n%s\n", r.Tally)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (r Result) causes() string {
	names := make([]string, len(r.Counterexamples))
	for i, c := range r.Counterexamples {
		names[i] = c.String()
	}
	return strings.Join(names, ", ")
}

func (c Counterexample) writeText(out *strings.Builder) {
	verdict, seen := "FAIL", fmt.Sprintf("seen in %d of the scenarios; the one below failed %d of %d runs", c.Sightings, c.Failures, c.Runs)
	if !c.Confirmed {
		verdict = "UNCONFIRMED"
	}
	_, steps, _ := strings.Cut(string(c.saved), "\nsteps:")
	steps = "steps:" + steps
	if len(c.Scenarios) != 1 || c.saved == nil {
		steps = ""
	}
	if len(c.Scenarios) > 1 {
		seen = fmt.Sprintf("no one scenario was seen to do it; the file holds %d that were playing", len(c.Scenarios))
	}
	fmt.Fprintf(out, "%s  %s\n", verdict, c.Cause)
	for _, paragraph := range []string{c.Message + "\n" + seen, steps, c.Replay} {
		if paragraph == "" {
			continue
		}
		for line := range strings.Lines(plain.Lines(paragraph)) {
			fmt.Fprintf(out, "      %s\n", strings.TrimSuffix(line, "\n"))
		}
		out.WriteString("\n")
	}
}
