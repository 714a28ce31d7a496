package upstream

import (
	"fmt"
	"slices"
	"testing"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// heldUp is the scenario as a stall leaves it, which keeps the ith step back for as long as a pass allows.
func heldUp(s scenario.Scenario, i int) scenario.Scenario {
	s.Name, s.Steps = fmt.Sprintf("%s-%d", s.Name, i+1), slices.Clone(s.Steps)
	over := s.Steps[i].At + judge.MinSlack
	for j := i; j < len(s.Steps); j++ {
		s.Steps[j].At = max(s.Steps[j].At, over)
	}
	s.Until += judge.MaxSlack
	return s
}

// A stall may cost a run its verdict, but must not turn a fault into a pass.
func TestALateStepHidesNoFault(t *testing.T) {
	scenarios, err := catalog.Builtin()
	if err != nil {
		t.Fatal(err)
	}
	passes := func(scenarios []scenario.Scenario) (names []string) {
		played, err := launch.OnSim(launch.Kubernetes)(t.Context(), scenarios, conformance.Options{Slack: judge.MaxSlack})
		if err != nil {
			t.Fatal(err)
		}
		for _, result := range played.Scenarios {
			if result.Verdict == judge.Pass {
				names = append(names, result.Name)
			}
		}
		return names
	}
	kept := passes(scenarios)
	var stalled []scenario.Scenario
	for _, s := range scenarios {
		for i := range s.Steps {
			if late := heldUp(s, i); !slices.Contains(kept, s.Name) && (i == 0 || s.Steps[i].At > s.Steps[i-1].At) && late.Validate() == nil {
				stalled = append(stalled, late)
			}
		}
	}
	if hidden := passes(stalled); len(hidden) > 0 || len(stalled) == 0 {
		t.Errorf("of %d scenarios with a late step, these passed: %q", len(stalled), hidden)
	}
}
