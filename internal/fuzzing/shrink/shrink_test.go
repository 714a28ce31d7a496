package shrink

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

var (
	virtualTime = generate.Options{Restarts: true}
	realTime    = generate.Options{RealTime: true, Restarts: true}
)

func yaml(t *testing.T, s scenario.Scenario) string {
	t.Helper()
	text, err := scenario.Marshal(s)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// outline gives a scenario's steps and length, one to a line.
func outline(t *testing.T, s scenario.Scenario) string {
	_, steps, _ := strings.Cut(yaml(t, s), "steps:")
	return strings.NewReplacer(" - at: ", "\n", " until", "\nuntil").Replace(" " + strings.Join(strings.Fields(steps), " "))
}

// failing stands in for a subject, which fails the scenarios for which fails is true.
func failing(t *testing.T, fails func(scenario.Scenario) bool) func([]scenario.Scenario) []Outcome {
	return func(batch []scenario.Scenario) []Outcome {
		outcomes := make([]Outcome, len(batch))
		for i, s := range batch {
			if err := s.Validate(); err != nil || judge.Plan(s, judge.MaxSlack).Settled > s.Until {
				t.Fatalf("a candidate is invalid (%v) or too short: %+v", err, s)
			}
			if fails(s) {
				outcomes[i] = Wide
			}
		}
		return outcomes
	}
}

func exercises(r oracle.Requirement) func(scenario.Scenario) bool {
	return func(s scenario.Scenario) bool { return slices.Contains(judge.Plan(s, judge.MaxSlack).Exercised, r) }
}

func firstThat(t *testing.T, options generate.Options, n int, fails func(scenario.Scenario) bool) []scenario.Scenario {
	found := slices.DeleteFunc(generate.Batch(options, 1, 0, 400), func(s scenario.Scenario) bool { return !fails(s) })
	if len(found) < n {
		t.Fatalf("only %d scenarios to shrink", len(found))
	}
	return found[:n]
}

var minima = map[oracle.Requirement]string{
	oracle.Untolerated: `
0s createPod: name: web
1s taint: {key: drain, effect: NoExecute}
until: 5s`,
	oracle.TolerationSeconds: `
0s createPod: name: web tolerations: - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 5}
1s taint: {key: drain, effect: NoExecute}
until: 10s`,
	oracle.TolerationOrder: `
0s createPod: name: web tolerations: - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 5} - {key: drain, operator: Exists, effect: NoExecute}
1s taint: {key: drain, effect: NoExecute}
until: 10s`,
	oracle.Overflow: `
0s createPod: name: web tolerations: - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 9223372036854775807}
1s taint: {key: drain, effect: NoExecute}
until: 5s`,
	oracle.Retry: `
0s createPod: name: web
1s apiFault: {refuseDeletes: 10s}
6s taint: {key: drain, effect: NoExecute}
until: 25s`,
}

func TestShrinkReachesTheExactMinimum(t *testing.T) {
	for r, want := range minima {
		t.Run(string(r), func(t *testing.T) {
			for _, s := range firstThat(t, virtualTime, 8, exercises(r)) {
				before := yaml(t, s)
				got, wide := Shrink(s, r, failing(t, exercises(r)))
				if diff := cmp.Diff(want, outline(t, got)); diff != "" || !wide {
					t.Errorf("%s: wide is %t (-want +got):\n%s", s.Name, wide, diff)
				}
				if yaml(t, s) != before {
					t.Errorf("%s was changed in place", s.Name)
				}
			}
		})
	}
}

func TestOneLeapReachesTheFewestSteps(t *testing.T) {
	for r, steps := range map[oracle.Requirement]int{oracle.TolerationUpdate: 3, oracle.TaintChange: 3, oracle.Cancellation: 3, oracle.Overflow: 2} {
		for _, s := range firstThat(t, realTime, 5, exercises(r)) {
			const limit = 60
			shrinker := NewShrinker(s, r)
			wave := shrinker.Leap(limit)
			if len(wave) > limit {
				t.Fatalf("asked for %d candidates, got %d", limit, len(wave))
			}
			shrinker.Report(failing(t, exercises(r))(wave))
			if got, wide := shrinker.Best(); len(got.Steps) != steps || !wide {
				t.Errorf("%s for %s: want %d steps, wide; got wide %t:%s", s.Name, r, steps, wide, outline(t, got))
			}
		}
	}
}

func TestAFindingThatNeedsARaceIsShrunkAndCalledNarrow(t *testing.T) {
	untaintsAtOnce := func(s scenario.Scenario) bool {
		for i := 1; i < len(s.Steps); i++ {
			if scenario.Is[scenario.RemoveTaint](s.Steps[i]) && s.Steps[i].At-s.Steps[i-1].At < time.Second {
				return true
			}
		}
		return false
	}
	const want = `
0s taint: {key: drain, effect: NoExecute}
0s untaint: {key: drain}
until: 4s`
	for _, s := range firstThat(t, virtualTime, 3, untaintsAtOnce) {
		got, wide := Shrink(s, "", failing(t, untaintsAtOnce))
		if diff := cmp.Diff(want, outline(t, got)); diff != "" || wide {
			t.Errorf("%s: wide is %t (-want +got):\n%s", s.Name, wide, diff)
		}
	}
}

func TestWideMarginsOutrankFewerSteps(t *testing.T) {
	s := firstThat(t, realTime, 1, func(s scenario.Scenario) bool { return len(s.Steps) > 5 })[0]
	got, wide := Shrink(s, "", func(batch []scenario.Scenario) []Outcome {
		outcomes := make([]Outcome, len(batch))
		for i, candidate := range batch {
			outcomes[i] = map[bool]Outcome{true: Wide, false: Narrow}[len(candidate.Steps) >= 3]
		}
		return outcomes
	})
	if len(got.Steps) != 3 || !wide {
		t.Errorf("want 3 steps, wide; got wide %t:%s", wide, outline(t, got))
	}
}

func TestAFindingThatNeverShowsAgainLeavesTheOriginal(t *testing.T) {
	s := firstThat(t, realTime, 1, exercises(oracle.Cancellation))[0]
	seen := map[string]bool{}
	got, wide := Shrink(s, oracle.Cancellation, failing(t, func(candidate scenario.Scenario) bool {
		key := outline(t, candidate)
		if seen[key] {
			t.Errorf("offered twice:%s", key)
		}
		seen[key] = true
		return false
	}))
	if yaml(t, got) != yaml(t, s) || wide {
		t.Errorf("got wide %t:%s", wide, outline(t, got))
	}
}
