package upstream

import (
	"slices"
	"strings"
	"testing"

	"github.com/evictcheck/evictcheck/fuzz"
	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/fuzzing/shrink"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim/kube"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

func TestKubernetesWithDevices(t *testing.T) {
	skipUnlessDevices(t)
	fuzz.Check(t, kube.Evictors, append(asFlagsSay(), fuzz.Devices())...)
}

func skipUnlessDevices(t *testing.T) {
	if !*devices {
		t.Skip("-devices=false")
	}
}

func playDevices(t *testing.T, scenarios ...scenario.Scenario) (histories []judge.History) {
	t.Helper()
	trials, err := bubble.Play(t, kube.Evictors, scenarios, bubble.Options{Devices: true})
	if err != nil {
		t.Fatal(err)
	}
	for _, trial := range trials {
		histories = append(histories, trial.History)
	}
	return histories
}

// taintsNode reports whether the other evictor has a part in a scenario.
func taintsNode(s scenario.Scenario) bool {
	return slices.ContainsFunc(s.Steps, scenario.Is[scenario.AddTaint]) || slices.ContainsFunc(s.Steps, scenario.Is[scenario.SetTaints])
}

// It starts from nothing but a seed. No node is tainted, so each find is the device controller's.
func TestFindsTheDeviceFaults(t *testing.T) {
	skipUnlessDevices(t)
	const batchSize, budget = 500, 20_000
	missing := []oracle.Requirement{oracle.Overflow, oracle.EmptyEffect, oracle.RuleStatus, oracle.DeviceResync, oracle.StaleView}
	for first := 0; first < budget && len(missing) > 0; first += batchSize {
		batch := slices.DeleteFunc(generate.Batch(generate.Options{Devices: true, Rough: true}, 1, first, batchSize), func(s scenario.Scenario) bool {
			return taintsNode(s) || !s.UsesDevices()
		})
		for i, h := range playDevices(t, batch...) {
			missing = slices.DeleteFunc(missing, func(r oracle.Requirement) bool {
				return outcomeUnder(r, h) != shrink.Lost && shrinksTo(t, batch[i], r)
			})
		}
	}
	if len(missing) > 0 && released {
		t.Errorf("%v were not found in %d scenarios, or not shrunk to 6 steps with margins for real time", missing, budget)
	}
}

func outcomeUnder(r oracle.Requirement, h judge.History) shrink.Outcome {
	return shrink.OutcomeWhere(h, judge.Waivers{}, func(f judge.Finding) bool { return f.Requirement == r })
}

func shrinksTo(t *testing.T, found scenario.Scenario, r oracle.Requirement) bool {
	t.Helper()
	small, wide := shrink.Shrink(found, r, func(candidates []scenario.Scenario) (outcomes []shrink.Outcome) {
		for _, candidate := range candidates {
			outcomes = append(outcomes, outcomeUnder(r, playDevices(t, candidate)[0]))
		}
		return outcomes
	})
	findings := judge.Judge(playDevices(t, small)[0], judge.Waivers{}).Findings
	if !wide || len(small.Steps) > 6 || len(findings) == 0 {
		return false
	}
	small.Name = "device-" + strings.TrimPrefix(string(r), "device-")
	text, err := scenario.Marshal(small)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("from %s, of %d steps: %s\n%s", found.Name, len(found.Steps), report.Sentence(findings[0]), text)
	return true
}
