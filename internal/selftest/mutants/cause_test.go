package mutants

import (
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/fuzzing/hunt"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

var everyCause = flag.Bool("causes", false, "whether the fuzzer must name the cause of every mutant, which takes minutes")

// misleading are faults that some other waiver, or a broken watch, happens to explain in a large scenario.
var misleading = []Mutant{
	{Name: "gives-up-after-fifteen-tries", Blame: blame{oracle.Retry}, fault: func(s *seams) { s.attempts = 15 }},
	{Name: "sets-no-timer-beyond-an-hour", Blame: blame{oracle.TolerationSeconds}, fault: foreverIf(func(n int64) bool { return n > 3600 })},
	{Name: "timer-holds-its-predecessors-uid", Blame: blame{oracle.PodIdentity, oracle.Untolerated, oracle.TolerationSeconds}, fault: func(s *seams) {
		s.succeed = func(successor, predecessor *pod) {
			successor.settled = time.Since(predecessor.gone) < 10*time.Millisecond && !predecessor.settled && counting(predecessor.deadline)
		}
	}},
}

// smallest has the mutants whose smallest case is one that an extended requirement describes: a timer that knows
// only a name hits the pod that takes it at once, and the largest int64 is the plainest number that 32 bits lose.
var smallest = map[string]oracle.Requirement{"deletes-by-name": oracle.PodIdentity, "seconds-as-int32": oracle.Overflow}

func TestTheFuzzerNamesOneCause(t *testing.T) {
	mutants := misleading
	if *everyCause {
		mutants = append(All(), misleading...)
	}
	for _, m := range mutants {
		t.Run(m.Name, func(t *testing.T) {
			t.Parallel()
			s := &hunt.Virtual{T: t, Controller: m.Run, Options: hunt.Options{Devices: m.Devices()}}
			if m.Name == "ignores-what-a-new-list-shows" {
				s.Waivers = waiving(t, oracle.ProfileStrict, oracle.StaleView) // It has that fault too, or a fresh read would hide the other.
			}
			for played := 0; played < 8*batchSize || (len(s.Result().Counterexamples) == 0 && played < budget); played += batchSize {
				if slices.ContainsFunc(misleading, func(other Mutant) bool { return other.Name == m.Name }) {
					s.Try(generate.Batch(generate.Options{Restarts: true, Rough: true}, 1, 4*played, 4*batchSize))
				} else {
					s.Try(batchFor(m, 1, played))
				}
			}
			found := s.Result().Counterexamples
			if len(found) == 1 && (slices.Contains(m.Blame, found[0].Requirement) || found[0].Requirement == smallest[m.Name]) {
				return
			}
			t.Errorf("want one cause, of %v; got %d", m.Blame, len(found))
			for _, c := range found {
				text, _ := scenario.Marshal(c.Scenarios[0])
				t.Logf("[%s] %s\n%s", c.Requirement, report.Sentence(c.Findings[0]), text)
			}
		})
	}
}
