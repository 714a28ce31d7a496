package generate

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// Tally counts verdicts, and how often each requirement was really exercised.
// The zero value is ready for use.
type Tally struct {
	Scenarios int                        `json:"scenarios"`
	Verdicts  map[judge.Verdict]int      `json:"verdicts"`
	Exercised map[oracle.Requirement]int `json:"exercised"`
	// Waived counts the findings that were waived, by the requirement that each is named after.
	Waived map[oracle.Requirement]int `json:"waived,omitempty"`
	// Doubt is why the first inconclusive scenario was so.
	Doubt string `json:"doubt,omitempty"`
}

// Add counts one scenario. One that could not be judged has exercised nothing.
func (t *Tally) Add(result judge.Result) {
	if t.Verdicts == nil {
		t.Verdicts, t.Exercised, t.Waived = map[judge.Verdict]int{}, map[oracle.Requirement]int{}, map[oracle.Requirement]int{}
	}
	t.Scenarios++
	t.Verdicts[result.Verdict]++
	if result.Verdict == judge.Inconclusive {
		t.Doubt = cmp.Or(t.Doubt, result.Reason)
	}
	if result.Verdict == judge.Inconclusive || result.Verdict == judge.Skipped {
		return
	}
	for _, f := range result.Findings {
		if f.Waived {
			t.Waived[f.Requirement]++
		}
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
	return t.Scenarios - t.Verdicts[judge.Inconclusive] - t.Verdicts[judge.Skipped]
}

// Err is non-nil if the run left something unjudged, or proves nothing.
func (t Tally) Err() error {
	if n := t.Verdicts[judge.Inconclusive]; n > 0 {
		return fmt.Errorf("%d of %d scenarios were inconclusive; the first: %s", n, t.Scenarios, t.Doubt)
	}
	if len(t.Exercised) == 0 {
		return fmt.Errorf("no requirement was exercised: of %d scenarios, %d were skipped", t.Scenarios, t.Verdicts[judge.Skipped])
	}
	return nil
}

// Counts gives the verdicts in one line, such as "98 pass, 2 waived, 0 fail".
func (t Tally) Counts() string {
	var counts []string
	for _, verdict := range []judge.Verdict{judge.Pass, judge.Waived, judge.Fail, judge.Inconclusive, judge.Skipped} {
		if n := t.Verdicts[verdict]; n > 0 || verdict == judge.Fail {
			counts = append(counts, fmt.Sprint(n, " ", verdict))
		}
	}
	return strings.Join(counts, ", ")
}

// String has a line for each requirement that was exercised, and one for the rest.
func (t Tally) String() string {
	var lines, missed []string
	for _, r := range oracle.Requirements() {
		if n := t.Exercised[r]; n > 0 {
			line := fmt.Sprintf("  %-22s %7d %5.1f%%", r, n, 100*float64(n)/float64(t.Judged()))
			if t.Waived[r] > 0 {
				line += fmt.Sprintf("   broken but waived in %d", t.Waived[r])
			}
			lines = append(lines, line)
		} else if r != oracle.DefaultTolerations {
			missed = append(missed, string(r))
		}
	}
	if len(missed) > 0 {
		lines = append(lines, "  not exercised: "+strings.Join(missed, ", "))
	}
	return strings.Join(lines, "\n")
}
