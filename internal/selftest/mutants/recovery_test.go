package mutants

import (
	"context"
	"slices"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/pkg/oracle"
	"github.com/evictcheck/evictcheck/reference"
)

// The mutant spares a node that is Ready, and gives none time to say so.
func TestTheCatalogCatchesAControllerThatDoesNotWait(t *testing.T) {
	impatient := func(ctx context.Context, config *rest.Config) error {
		return reference.RunWithOptions(ctx, config, reference.Options{NodeGracePeriod: -1})
	}
	var failed []string
	for _, tr := range play(t, impatient, about(t, oracle.RecoveredNode), judge.Waivers{}) {
		if tr.Verdict == judge.Fail && slices.Equal(tr.Findings[0].Requirements, []oracle.Requirement{oracle.RecoveredNode}) {
			failed = append(failed, tr.scenario.Name)
		} else if tr.Verdict != judge.Pass {
			t.Errorf("it neither passed nor broke only recovered-node: %s", tr)
		}
	}
	if !slices.Equal(failed, []string{"node-back-after-start", "outage-outlasts-toleration"}) {
		t.Errorf("it was caught by %q", failed)
	}
	// Each goes on with a countdown over a restart, and so evicts pods that Kubernetes keeps. Only the small controller believes any timeAdded.
	for required, want := range map[oracle.Requirement]judge.Verdict{oracle.TimeAdded: judge.Fail, oracle.Retry: judge.Waived} {
		waivers, _ := judge.NewWaivers(oracle.ProfileCore, nil, []oracle.Requirement{required})
		check := func(controller sim.Controller, names []string) {
			for _, tr := range play(t, controller, about(t, oracle.RecoveredNode), waivers) {
				if slices.Contains(names, tr.scenario.Name) && tr.Verdict != want {
					t.Errorf("with %s required, want %s: %s", required, want, tr)
				}
			}
		}
		check(Correct, failed)
		check(impatient, []string{"outage-outlasts-toleration"})
	}
}
