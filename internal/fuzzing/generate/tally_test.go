package generate

import (
	"strings"
	"testing"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

func TestTallyCountsOnlyWhatWasJudged(t *testing.T) {
	var tally Tally
	retry := []oracle.Requirement{oracle.Retry}
	tally.Add(judge.Result{Verdict: judge.Skipped})
	tally.Add(judge.Result{Verdict: judge.Pass, Exercised: []oracle.Requirement{oracle.DefaultTolerations}})
	if tally.Err() == nil {
		t.Error("a run that asked nothing of the subject is not an error")
	}

	tally.Add(judge.Result{Verdict: judge.Fail, Exercised: retry})
	if err := tally.Err(); err != nil {
		t.Error(err)
	}

	tally.Add(judge.Result{Verdict: judge.Inconclusive, Exercised: retry, Reason: "step 1 ran late"})
	if err := tally.Err(); err == nil || err.Error() != "1 of 4 scenarios were inconclusive; the first: step 1 ran late" {
		t.Errorf("got %v", err)
	}
	if got := tally.Counts(); got != "1 pass, 1 fail, 1 inconclusive, 1 skipped" {
		t.Errorf("got %q", got)
	}
	if got := strings.Join(strings.Fields(tally.String()), " "); !strings.HasPrefix(got, "retry 1 50.0% not exercised: untolerated,") {
		t.Errorf("got %q", got)
	}
}
