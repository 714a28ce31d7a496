package generate

import (
	"strings"
	"testing"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

func TestTallyCountsOnlyWhatWasJudged(t *testing.T) {
	var tally Tally
	retry := []oracle.Requirement{oracle.Retry}
	tally.Add(oracle.Result{Verdict: oracle.Inconclusive, Exercised: retry})
	tally.Add(oracle.Result{Verdict: oracle.Skipped})
	tally.Add(oracle.Result{Verdict: oracle.Pass, Exercised: []oracle.Requirement{oracle.DefaultTolerations}})
	if tally.Err() == nil {
		t.Error("a run that asked nothing of the subject is not an error")
	}

	tally.Add(oracle.Result{Verdict: oracle.Fail, Exercised: retry})
	if err := tally.Err(); err != nil {
		t.Error(err)
	}
	if got := strings.Join(strings.Fields(tally.String()), " "); !strings.HasPrefix(got, "retry 1 50.0% not exercised: untolerated,") {
		t.Errorf("got %q", got)
	}
}
