package mutants

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/fuzzing/shrink"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

var minima = map[string]string{
	"uses-the-eviction-api": `
  - at: 0s
    createPod:
      name: web
      disruptionBudget: true
  - at: 1s
    taint: {key: drain, effect: NoExecute}
until: 5s
`,
	"evicts-on-no-schedule": `
  - at: 0s
    createPod:
      name: web
  - at: 1s
    taint: {key: drain, effect: NoSchedule}
until: 5s
`,
	"duration-wraps": `
  - at: 0s
    createPod:
      name: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 9223372036854775807}
  - at: 1s
    taint: {key: drain, effect: NoExecute}
until: 5s
`,
	"untainting-does-not-cancel": `
  - at: 0s
    createPod:
      name: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
  - at: 1s
    taint: {key: drain, effect: NoExecute}
  - at: 6s
    untaint: {key: drain}
until: 15s
`,
	"ignores-lengthened-tolerations": `
  - at: 0s
    createPod:
      name: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
  - at: 1s
    taint: {key: drain, effect: NoExecute}
  - at: 6s
    setTolerations:
      pod: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 15}
until: 20s
`,
}

func TestCounterexamplesShrinkToTheExactMinimum(t *testing.T) {
	for _, m := range All() {
		want, listed := minima[m.Name]
		if !listed {
			continue
		}
		t.Run(m.Name, func(t *testing.T) {
			t.Parallel()
			waivers, requirement := waiversFor(t, m), m.Blame[0]
			try := func(batch []scenario.Scenario) (outcomes []shrink.Outcome) {
				for _, tr := range play(t, m.Run, batch, waivers) {
					outcomes = append(outcomes, shrink.OutcomeOf(tr.history, waivers))
				}
				return outcomes
			}
			for seed := range uint64(*seeds) {
				got, wide := shrink.Shrink(firstFailure(t, m, seed), requirement, try)
				text, err := scenario.Marshal(got)
				_, steps, _ := strings.Cut(string(text), "steps:")
				if diff := cmp.Diff(want, steps); diff != "" || !wide || err != nil {
					t.Errorf("%s: wide is %t, error %v (-want +got):\n%s", got.Name, wide, err, diff)
				}
			}
		})
	}
}

func firstFailure(t *testing.T, m Mutant, seed uint64) scenario.Scenario {
	for first := 0; first < budget; first += batchSize {
		for _, tr := range play(t, m.Run, generate.Batch(generated, seed, first, batchSize), waiversFor(t, m)) {
			if slices.Contains(tr.failures(), m.Blame[0]) {
				return tr.scenario
			}
		}
	}
	t.Fatalf("seed %d has no failure", seed)
	return scenario.Scenario{}
}
