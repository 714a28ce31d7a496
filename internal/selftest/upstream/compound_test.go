package upstream

import (
	"testing"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim/kube"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// In each of these, several known faults work together. Some are races, so each is played a few times.
func TestKnownFaultsTogetherDoNotFailCore(t *testing.T) {
	scenarios, err := catalog.Load([]string{"testdata/compound.yaml"}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	core, err := judge.NewWaivers(oracle.ProfileCore, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range scenarios {
		for range 8 {
			trials, err := bubble.Play(t, kube.Evictors, []scenario.Scenario{s}, bubble.Options{Waivers: core, Devices: true})
			if err != nil {
				t.Fatal(err)
			}
			if got := trials[0].Result; got.Verdict != judge.Pass && got.Verdict != judge.Waived {
				t.Fatalf("%s: %s: %s %v", s.Name, got.Verdict, got.Reason, got.Findings)
			}
		}
	}
}
