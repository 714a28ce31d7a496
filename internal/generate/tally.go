package generate

import (
	"fmt"
	"strings"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// Tally counts verdicts, and how often each requirement was really exercised.
// The zero value is ready for use.
type Tally struct {
	Scenarios int                        `json:"scenarios"`
	Verdicts  map[oracle.Verdict]int     `json:"verdicts"`
	Exercised map[oracle.Requirement]int `json:"exercised"`
}

// Add counts one scenario. One that could not be judged has exercised nothing.
func (t *Tally) Add(result oracle.Result) {
	if t.Verdicts == nil {
		t.Verdicts, t.Exercised = map[oracle.Verdict]int{}, map[oracle.Requirement]int{}
	}
	t.Scenarios++
	t.Verdicts[result.Verdict]++
	if result.Verdict == oracle.Inconclusive || result.Verdict == oracle.Skipped {
		return
	}
	for _, r := range result.Exercised {
		// Every pod exercises this one, but it is the API server's work, which no subject can get wrong.
		if r != oracle.DefaultTolerations {
			t.Exercised[r]++
		}
	}
}

// Judged is the number of scenarios that were neither inconclusive nor skipped.
func (t Tally) Judged() int {
	return t.Scenarios - t.Verdicts[oracle.Inconclusive] - t.Verdicts[oracle.Skipped]
}

// Err is non-nil if the run proves nothing.
func (t Tally) Err() error {
	if len(t.Exercised) > 0 {
		return nil
	}
	return fmt.Errorf("no requirement was exercised: of %d scenarios, %d were inconclusive and %d skipped",
		t.Scenarios, t.Verdicts[oracle.Inconclusive], t.Verdicts[oracle.Skipped])
}

// String has a line for each requirement that was exercised, and one for the rest.
func (t Tally) String() string {
	var lines, missed []string
	for _, r := range oracle.Requirements() {
		if n := t.Exercised[r]; n > 0 {
			lines = append(lines, fmt.Sprintf("  %-22s %7d %5.1f%%", r, n, 100*float64(n)/float64(t.Judged())))
		} else {
			missed = append(missed, string(r))
		}
	}
	if len(missed) > 0 {
		lines = append(lines, "  not exercised: "+strings.Join(missed, ", "))
	}
	return strings.Join(lines, "\n")
}
