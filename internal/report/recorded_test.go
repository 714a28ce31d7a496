package report

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// make test-kind recorded these reports on real kubelets, which are slower and less tidy than the simulated one.
func TestHistoriesRecordedOnKind(t *testing.T) {
	for subject, want := range map[string][]string{
		"kubernetes": {
			"toleration-shortened: fail [toleration-update]",
			"remaining-taint-tolerated-forever: pass []",
			"restart-keeps-deadline: fail [time-added]",
			"shutdown-loop: fail [shutdown-loop]",
			"daemonset-survives-not-ready: pass []",
			"other-steps: pass []",
		},
		"reference": {
			"toleration-shortened: pass []",
			"remaining-taint-tolerated-forever: pass []",
			"restart-keeps-deadline: pass []",
			"shutdown-loop: pass []",
			"daemonset-survives-not-ready: pass []",
			"other-steps: pass []",
			"untainted-behind-a-held-watch: pass []",
			"delayed-delete-spares-successor: pass []",
		},
	} {
		_, recorded := openPacked(t, "testdata/kind/"+subject+".json.gz")
		var got []string
		for _, s := range recorded.Rejudge(oracle.ProfileStrict, judge.Waivers{}).Scenarios {
			var broken []oracle.Requirement
			for _, f := range s.Findings {
				broken = append(broken, f.Requirement)
			}
			got = append(got, fmt.Sprintf("%s: %s %s", s.Name, s.Verdict, broken))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", subject, diff)
		}
	}
}
