package mutants

import (
	"slices"
	"testing"
	"time"

	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// It shows only where node lifecycle runs, so it is not among those that every scenario is played on.
var swapStartsAgain = Mutant{Name: "swap-starts-a-new-countdown", Blame: blame{oracle.FlappingNode}, fault: func(s *seams) {
	s.start = func(t taint, p *pod) time.Time { return later(t.start(), p.bound) }
}}

func TestANewCountdownAtASwapIsCaught(t *testing.T) {
	failing := slices.DeleteFunc(generate.Batch(generate.Options{Failures: true}, 1, 0, 8*batchSize), func(s scenario.Scenario) bool { return !s.FailsNodes() })
	// The small controller does not look at a node's readiness.
	waivers := waiving(t, oracle.ProfileStrict, oracle.RecoveredNode)
	for source, scenarios := range map[string][]scenario.Scenario{"the catalog": about(t, oracle.FlappingNode), "the generator": failing} {
		var blamed []oracle.Requirement
		for _, tr := range play(t, swapStartsAgain.Run, scenarios, waivers) {
			blamed = append(blamed, tr.failures()...)
		}
		if !slices.Equal(slices.Compact(blamed), swapStartsAgain.Blame) {
			t.Errorf("%s blamed it for %s", source, blamed)
		}
		for _, tr := range play(t, Correct, scenarios, waivers) {
			if tr.Verdict != judge.Pass && tr.Verdict != judge.Waived {
				t.Errorf("with no fault: %s", tr)
			}
		}
	}
}
