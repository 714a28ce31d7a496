// Package slow_test plays the catalog's slow set on a real control plane.
package slow_test

import (
	"os"
	"slices"
	"testing"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// The two control planes are mostly idle, so they run side by side.
func TestTheSlowSet(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a control plane")
	}
	scenarios, err := catalog.Slow()
	if err != nil || len(scenarios) == 0 {
		t.Fatal("no slow set:", err)
	}
	for name, options := range map[string]envtest.Options{launch.Kubernetes: {}, launch.Reference: launch.WithReference(envtest.Options{})} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plane, err := launch.Envtest(t.Context(), assets.Options{Version: os.Getenv("K8S_VERSION")}, options)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() {
				if err := launch.Close(plane); err != nil {
					t.Error(err)
				}
			})
			results, err := conformance.Run(t.Context(), plane, scenarios, conformance.Options{Profile: oracle.ProfileStrict})
			if err != nil {
				t.Fatal(err)
			}
			for _, result := range results.Scenarios {
				if result.Verdict == oracle.Skipped && os.Getenv("K8S_VERSION") != "" {
					continue
				}
				if result.Verdict != oracle.Pass {
					t.Fatalf("%s: %s: %q", result.Name, result.Verdict, result.Story())
				}
				replaced := slices.ContainsFunc(result.History.Pods, func(p oracle.Pod) bool { return p.Label == "db#2" })
				if result.Name == "statefulset-out-of-service" && result.History.Conditions.DisruptionCondition && !replaced {
					t.Error("the StatefulSet's pod was never replaced")
				}
			}
		})
	}
}
