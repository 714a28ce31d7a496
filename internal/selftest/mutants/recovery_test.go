package mutants

import (
	"context"
	"os"
	"slices"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
	"github.com/evictcheck/evictcheck/pkg/oracle"
	"github.com/evictcheck/evictcheck/pkg/scenario"
	"github.com/evictcheck/evictcheck/reference"
)

// The mutant spares a node that is Ready, and gives none time to say so. It needs node lifecycle, which sim lacks.
func TestTheCatalogCatchesAControllerThatDoesNotWait(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a control plane")
	}
	impatient := target.Evictor{Name: "impatient", Run: func(ctx context.Context, config *rest.Config) error {
		return reference.RunWithOptions(ctx, config, reference.Options{NodeGracePeriod: -1})
	}}
	plane, err := launch.Envtest(t.Context(), assets.Options{Version: os.Getenv("K8S_VERSION")}, envtest.Options{Subject: impatient})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := launch.Close(plane); err != nil {
			t.Error(err)
		}
	})
	scenarios := slices.DeleteFunc(builtin(t), func(s scenario.Scenario) bool {
		return !slices.Contains(s.Requirements, string(oracle.RecoveredNode))
	})
	results, err := conformance.Run(t.Context(), plane, scenarios, conformance.Options{Profile: oracle.ProfileStrict})
	if err != nil {
		t.Fatal(err)
	}
	var failed []string
	for _, result := range results.Scenarios {
		t.Logf("%s: %s %+v", result.Name, result.Verdict, result.Findings)
		if result.Verdict == oracle.Fail && slices.Equal(result.Findings[0].Requirements, []oracle.Requirement{oracle.RecoveredNode}) {
			failed = append(failed, result.Name)
		} else if result.Verdict != oracle.Pass {
			t.Errorf("%s neither passed nor broke only recovered-node", result.Name)
		}
	}
	if !slices.Equal(failed, []string{"node-back-after-start"}) {
		t.Errorf("it was caught by %q, want node-back-after-start alone", failed)
	}
}
