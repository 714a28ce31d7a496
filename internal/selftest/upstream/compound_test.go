package upstream

import (
	"slices"
	"testing"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// In each of these, several known faults work together.
func TestKnownFaultsTogetherDoNotFailCore(t *testing.T) {
	causes := map[string]oracle.Requirement{
		"timer-lost-to-a-predecessor":         oracle.ReplacedTimer,
		"timer-lost-to-an-ignored-edit":       oracle.ReplacedTimer,
		"successor-noticed-through-its-claim": oracle.PodIdentity,
	}
	scenarios, err := catalog.Load([]string{"testdata/compound.yaml"}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	core, err := judge.NewWaivers(oracle.ProfileCore, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range scenarios {
		got := judge.Judge(playDevices(t, s)[0], core)
		if got.Verdict == judge.Pass && !released {
			continue
		}
		if got.Verdict != judge.Waived || released && !slices.Equal(got.Findings[0].Requirements, []oracle.Requirement{causes[s.Name]}) {
			t.Errorf("%s: %s: %s %v; want it waived for %s", s.Name, got.Verdict, got.Reason, got.Findings, causes[s.Name])
		}
	}
}
