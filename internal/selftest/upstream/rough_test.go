package upstream

import (
	"slices"
	"testing"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/fuzzing/shrink"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim/kube"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// wrongDeletion is a way in which Kubernetes deletes a pod that was never due. Two share
// a requirement, so each is also told by the fault that held when the pod was created.
type wrongDeletion struct {
	name        string
	requirement oracle.Requirement
	during      func(h judge.History, created judge.Interval) bool
}

var wrongDeletions = []wrongDeletion{
	{"stale-node-cache", oracle.StaleView, func(h judge.History, created judge.Interval) bool {
		return slices.ContainsFunc(h.WatchFaults, func(f judge.WatchFault) bool { return f.Of == scenario.WatchedNodes && inside(created, f.At) })
	}},
	{"replaced-before-a-new-list", oracle.PodIdentity, func(h judge.History, created judge.Interval) bool {
		return slices.ContainsFunc(h.WatchFaults, func(f judge.WatchFault) bool {
			return f.Of == scenario.WatchedPods && f.Then == scenario.WatchExpires && inside(created, f.At)
		})
	}},
	{"replaced-under-a-slow-delete", oracle.PodIdentity, func(h judge.History, created judge.Interval) bool {
		return slices.ContainsFunc(h.WriteFaults, func(f judge.WriteFault) bool {
			return f.Kind == scenario.Delay && !f.Foreign && len(f.Hits) > 0 && inside(created, judge.Interval{From: f.Hits[0].At.From, To: f.At.To})
		})
	}},
}

func inside(inner, outer judge.Interval) bool { return outer.From < inner.From && inner.To < outer.To }

func (d wrongDeletion) in(h judge.History) shrink.Outcome {
	return shrink.OutcomeWhere(h, judge.Waivers{}, func(f judge.Finding) bool {
		return slices.Equal(f.Requirements, []oracle.Requirement{d.requirement}) && f.Kind == judge.Early && f.DueAt == nil &&
			slices.ContainsFunc(h.Pods, func(p judge.Pod) bool { return p.Label == f.Pod && d.during(h, p.Versions[0].At) })
	})
}

func play(t *testing.T, scenarios ...scenario.Scenario) []*conformance.Trial {
	t.Helper()
	trials, err := bubble.Play(t, kube.TaintEviction, scenarios, bubble.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return trials
}

// It starts from nothing but a seed, and plays the controller as it is.
func TestFindsTheWrongDeletions(t *testing.T) {
	const batchSize, budget = 500, 8000
	missing := slices.Clone(wrongDeletions)
	for first := 0; first < budget && len(missing) > 0; first += batchSize {
		batch := slices.DeleteFunc(generate.Batch(generate.Options{Rough: true}, 1, first, batchSize), func(s scenario.Scenario) bool {
			return !slices.ContainsFunc(s.Steps, generate.IsLinkFault)
		})
		for _, trial := range play(t, batch...) {
			missing = slices.DeleteFunc(missing, func(d wrongDeletion) bool { return d.in(trial.History) != shrink.Lost && d.shrinks(t, trial.Scenario) })
		}
	}
	for _, d := range missing {
		if released {
			t.Errorf("%s was not found in %d scenarios, or not shrunk to 5 steps with margins for real time", d.name, budget)
		}
	}
}

func (d wrongDeletion) shrinks(t *testing.T, found scenario.Scenario) bool {
	t.Helper()
	small, wide := shrink.Shrink(found, d.requirement, func(candidates []scenario.Scenario) (outcomes []shrink.Outcome) {
		for _, candidate := range candidates {
			outcomes = append(outcomes, d.in(play(t, candidate)[0].History))
		}
		return outcomes
	})
	if !wide || len(small.Steps) > 5 {
		return false
	}
	small.Name = d.name
	text, err := scenario.Marshal(small)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("from %s, of %d steps:\n%s", found.Name, len(found.Steps), text)
	return true
}
