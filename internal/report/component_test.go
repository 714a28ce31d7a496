package report

import (
	"testing"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

func TestARowNamesTheEvictorThatAnswered(t *testing.T) {
	result := func(claims []judge.Reservation, findings ...judge.Finding) (s Result) {
		s.History = &judge.History{Pods: []judge.Pod{{Claims: claims}}}
		s.Verdict, s.Exercised, s.Findings = judge.Pass, []oracle.Requirement{oracle.Untolerated}, findings
		return s
	}
	onDevice, late := []judge.Reservation{{}}, judge.Finding{Requirement: oracle.Untolerated}
	for want, results := range map[string][]Result{
		"kubernetes":          {result(nil, late), result(onDevice)},
		"mine":                {result(nil), result(onDevice, late)},
		"kubernetes and mine": {result(nil), result(onDevice)},
	} {
		r := Report{Scenarios: results}
		r.Components.TaintEviction, r.Components.DeviceEviction = "kubernetes", "mine"
		if got := r.standing(oracle.Untolerated, false).Component; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
