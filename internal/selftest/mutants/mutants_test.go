package mutants

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

var seeds = flag.Int("seeds", 2, "on how many seeds the fuzzer must kill each mutant")

const (
	batchSize = 32
	// budget is how many scenarios the fuzzer gets for one mutant on one seed.
	budget = 64 * batchSize
)

var generated = generate.Options{Shapes: true, Restarts: true}

// roughBatch returns those of n scenarios that have a fault on the link: about one in six.
func roughBatch(seed uint64, first, n int) []scenario.Scenario {
	return slices.DeleteFunc(generate.Batch(generate.Options{Restarts: true, Rough: true}, seed, first, n), func(s scenario.Scenario) bool {
		return !slices.ContainsFunc(s.Steps, generate.IsLinkFault)
	})
}

// batchFor spends no time on scenarios in which a fault of the link's could not show.
func batchFor(m Mutant, seed uint64, played int) []scenario.Scenario {
	if slices.ContainsFunc(linkMutants, func(other Mutant) bool { return other.Name == m.Name }) {
		return roughBatch(seed, 6*played, 6*batchSize)
	}
	if m.Devices() {
		return generate.Batch(generate.Options{Restarts: true, Devices: true}, seed, played, batchSize)
	}
	return generate.Batch(generated, seed, played, batchSize)
}

// waiversFor follows the design: a core fault must show with every waiver in
// force, and an extended one must be told from the other six with none.
func waiversFor(t *testing.T, m Mutant) judge.Waivers {
	if m.Blame[0].Extended() {
		return judge.Waivers{}
	}
	return waiving(t, oracle.ProfileCore)
}

func waiving(t *testing.T, profile string, waive ...oracle.Requirement) judge.Waivers {
	waivers, err := judge.NewWaivers(profile, waive, nil)
	if err != nil {
		t.Fatal(err)
	}
	return waivers
}

type trial struct {
	scenario scenario.Scenario
	history  judge.History
	judge.Result
}

func (tr trial) String() string {
	text, _ := scenario.Marshal(tr.scenario)
	return fmt.Sprintf("%s %s %+v\n%s", tr.Verdict, tr.Reason, tr.Findings, text)
}

// failures returns the requirements that the trial's failing findings name.
func (tr trial) failures() []oracle.Requirement {
	var named []oracle.Requirement
	for _, f := range tr.Findings {
		if !f.Waived {
			named = append(named, f.Requirement)
		}
	}
	return named
}

func play(t *testing.T, controller sim.Controller, scenarios []scenario.Scenario, waivers judge.Waivers) []trial {
	t.Helper()
	played, err := bubble.Play(t, controller, scenarios, bubble.Options{Devices: true})
	if err != nil {
		t.Fatal(err)
	}
	var trials []trial
	for _, p := range played {
		if p.Skipped != "" {
			t.Fatalf("%s was skipped: %s", p.Scenario.Name, p.Skipped)
		}
		trials = append(trials, trial{p.Scenario, p.History, judge.Judge(p.History, waivers)})
	}
	return trials
}

// playTwice gives what was inconclusive a second try, as a run does.
func playTwice(t *testing.T, controller sim.Controller, scenarios []scenario.Scenario, waivers judge.Waivers) (settled []trial) {
	t.Helper()
	var again []scenario.Scenario
	for _, tr := range play(t, controller, scenarios, waivers) {
		if tr.Verdict == judge.Inconclusive {
			again = append(again, tr.scenario)
		} else {
			settled = append(settled, tr)
		}
	}
	return append(settled, play(t, controller, again, waivers)...)
}

func builtin(t *testing.T) []scenario.Scenario { return catalogFor(t, false) }

// about returns the catalog's scenarios that list the requirement.
func about(t *testing.T, r oracle.Requirement) []scenario.Scenario {
	scenarios, err := catalog.Whole()
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(scenarios, func(s scenario.Scenario) bool { return !slices.Contains(s.Requirements, string(r)) })
}

// catalogFor returns the scenarios with devices, or those without, that need no other controller.
func catalogFor(t *testing.T, devices bool) []scenario.Scenario {
	scenarios, err := catalog.Builtin()
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(scenarios, func(s scenario.Scenario) bool { return s.UsesDevices() != devices || !bubble.Plain(s) })
}

// verdicts gathers what a mutant is blamed for.
type verdicts struct {
	Mutant
	blamed map[oracle.Requirement]bool
}

func (v *verdicts) add(t *testing.T, trials []trial) {
	t.Helper()
	for _, tr := range trials {
		for _, r := range tr.failures() {
			v.blamed[r] = true
		}
		if repeats(tr.Findings) {
			t.Errorf("one fault was told twice: %v", tr)
		}
		// Where two waivers explain a finding equally well it is named after the one listed
		// first, so an extended fault is held to this: its own waiver leaves nothing to fail.
		if v.Blame[0].Extended() {
			tr.Result = judge.Judge(tr.history, waiving(t, oracle.ProfileStrict, v.Blame...))
		}
		for _, f := range tr.Findings {
			// Across a broken watch, any fault in following changes looks like a failure to catch up.
			if f.Requirement == oracle.Resync && !v.Blame[0].Extended() {
				continue
			}
			if !f.Waived && !slices.Contains(slices.Concat(v.Blame, v.Also), f.Requirement) {
				t.Errorf("wrongly blamed for %s: %s", f.Requirement, tr)
			}
		}
	}
}

// repeats reports whether two findings that fail are about one pod, or say the same thing.
func repeats(findings []judge.Finding) bool {
	for i, a := range findings {
		for _, b := range findings[:i] {
			samePod := a.Pod != "" && slices.ContainsFunc(a.Pods(), func(pod string) bool { return slices.Contains(b.Pods(), pod) })
			if !a.Waived && !b.Waived && (samePod || (a.Kind == b.Kind && slices.Equal(a.Requirements, b.Requirements))) {
				return true
			}
		}
	}
	return false
}

func (v *verdicts) missing() []oracle.Requirement {
	return slices.DeleteFunc(slices.Clone(v.Blame), func(r oracle.Requirement) bool { return v.blamed[r] })
}

func TestTheControllerWithNoFaultPasses(t *testing.T) {
	scenarios := slices.Concat(builtin(t), generate.Batch(generated, 1, 0, 16*batchSize**seeds), roughBatch(1, 0, 32*batchSize**seeds))
	for batch := range slices.Chunk(scenarios, batchSize) {
		for _, tr := range playTwice(t, Correct, batch, judge.Waivers{}) {
			if tr.Verdict != judge.Pass {
				t.Error(tr)
			}
		}
	}
}

func TestTheDeviceEvictorWithNoFaultPasses(t *testing.T) {
	scenarios := slices.Concat(catalogFor(t, true), generate.Batch(generate.Options{Restarts: true, Rough: true, Devices: true}, 1, 0, 2*batchSize**seeds))
	for batch := range slices.Chunk(scenarios, batchSize) {
		for _, tr := range play(t, CorrectWithDevices, batch, judge.Waivers{}) {
			if tr.Verdict != judge.Pass {
				t.Error(tr)
			}
		}
	}
}

func TestTheFuzzerAloneKillsEveryMutant(t *testing.T) {
	for _, m := range All() {
		t.Run(m.Name, func(t *testing.T) {
			t.Parallel()
			slowest := 0
			for seed := range uint64(*seeds) {
				v, played := verdicts{m, map[oracle.Requirement]bool{}}, 0
				for ; len(v.missing()) > 0; played += batchSize {
					if played == budget {
						t.Fatalf("seed %d: in %d scenarios it was never blamed for %s", seed, budget, v.missing())
					}
					v.add(t, play(t, m.Run, batchFor(m, seed, played), waiversFor(t, m)))
				}
				slowest = max(slowest, played)
			}
			t.Logf("killed within %d scenarios", slowest)
		})
	}
}

func TestTheCatalogAloneKillsEveryMutant(t *testing.T) {
	catalogs := map[bool][]scenario.Scenario{false: builtin(t), true: catalogFor(t, true)}
	for _, m := range All() {
		t.Run(m.Name, func(t *testing.T) {
			t.Parallel()
			if !m.Ambiguous {
				m.Also = nil
			}
			v := verdicts{m, map[oracle.Requirement]bool{}}
			v.add(t, playTwice(t, m.Run, catalogs[m.Devices()], waiversFor(t, m)))
			if len(v.missing()) == len(m.Blame) {
				t.Errorf("it was blamed for %s, and never for %s", slices.Sorted(maps.Keys(v.blamed)), m.Blame)
			}
		})
	}
}
