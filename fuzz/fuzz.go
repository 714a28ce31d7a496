// Package fuzz finds the smallest scenario that breaks an eviction controller
// written in Go.
//
//	func TestEviction(t *testing.T) {
//		fuzz.Check(t, func(ctx context.Context, cfg *rest.Config) error {
//			return evictor.Run(ctx, cfg)
//		}, fuzz.Profile("strict"))
//	}
//
// The controller runs unmodified against an API server in memory, in a
// [testing/synctest] bubble, so hours of countdown take no time. [Check] plays
// generated scenarios, and for each requirement that is broken prints a shrunk
// scenario, saves it, and says how to replay it on a real API server. [Fuzz]
// does the same under "go test -fuzz". [Catalog] plays written scenarios instead.
//
// For [Check], these environment variables override the options:
//
//	EVICTCHECK_SEED       the seed
//	EVICTCHECK_SCENARIOS  how many scenarios to generate
//	EVICTCHECK_REPLAY     a scenario file to play, in place of all others
//	EVICTCHECK_TRACE      a file to hold each scenario while it plays, alone
//	EVICTCHECK_V          the level of the controller's log; above 0 a failure shows all of it
//
// The first call replaces apimachinery's runtime.ErrorHandlers, whose rate
// limiter cannot work in a bubble, with one that only logs. It also adds to
// runtime.PanicHandlers one that acts only inside this package's bubbles, and
// gives klog a global logger that is silent inside them.
package fuzz

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"pgregory.net/rapid"

	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/fuzzing/hunt"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/text/plain"
)

// Controller runs an eviction controller against cfg until ctx is done, and
// then ends every goroutine that it started. It is called many times, and must
// keep nothing from one call to the next. To restart it, the harness makes its
// requests fail, cancels ctx, and calls it again. A call that has only just
// begun to watch loses its writes at once, and its reads and ctx a second later.
type Controller = func(ctx context.Context, cfg *rest.Config) error

// Check fails t if the controller breaks a requirement, panics, hangs, leaks
// goroutines, or sends a request that the simulated API server does not
// support. It also fails t if a scenario could not be judged, or no requirement
// was exercised. Without a [Guard], shutdown-loop is waived unless [Require] names it. Counterexamples are saved in testdata/evictcheck, in a folder
// named after the test, and later runs play them first.
func Check(t *testing.T, controller Controller, options ...Option) {
	t.Helper()
	c, err := newConfig(t.Name(), controller, options)
	if err != nil {
		t.Fatalf("fuzz.Check: %v", err)
	}
	saved, err := c.savedBatches()
	if err != nil {
		t.Fatalf("fuzz.Check: %v", err)
	}
	s := c.newSearch(t)
	if c.trace != "" {
		s.Playing = func(scenarios []scenario.Scenario) {
			if err := c.traceScenarios(scenarios); err != nil {
				t.Fatalf("%s: %v", traceVariable, err)
			}
		}
	} else if c.replay == "" {
		// What goes through t.Log is lost when the process dies.
		fmt.Fprintf(os.Stderr, "evictcheck: starting %s; if the test binary dies, run it with %s=%d %s=crash.yaml to find the scenario\n", t.Name(), seedVariable, c.seed, traceVariable)
	}

	start := time.Now()
	sound := !slices.ContainsFunc(saved, func(batch []scenario.Scenario) bool { return !s.Try(batch) })
	sound = sound && s.TryAll(func(first, count int) []scenario.Scenario {
		return generate.Batch(hunt.Generated(c.devices), c.seed, first, count)
	}, c.scenarios, c.batchSize)
	result := s.Result()
	if sound {
		t.Log(summary(c, result.Tally, time.Since(start)))
	}
	c.report(t, result.Counterexamples)
	// A scenario that was saved for a crash or a hang need not exercise any requirement.
	replayed := c.replay != "" && result.Judged() > 0 && result.Judged() == result.Scenarios
	if err := result.Err(); sound && err != nil && !replayed {
		t.Error(err)
	}
}

// Fuzz is [Check] for "go test -fuzz", which steers the scenarios towards the
// controller's uncovered code. Each input is one scenario, so [Seed],
// [Scenarios], [Alone] and [Parallel] have no effect. A plain "go test" plays a few fixed inputs.
//
// Pass -fuzzminimizetime 0, or Go spends most of the run minimizing inputs that did not fail.
func Fuzz(f *testing.F, controller Controller, options ...Option) {
	f.Helper()
	c, err := newConfig(f.Name(), controller, options)
	if err != nil {
		f.Fatalf("fuzz.Fuzz: %v", err)
	}
	c.native = true
	const inputs, inputSize = 16, 4096
	for seed := range inputs {
		f.Add(noise(byte(seed), inputSize))
	}
	scenarios, padding := generate.Scenarios(hunt.Generated(c.devices)), noise(inputs, 16*inputSize)
	f.Fuzz(func(t *testing.T, input []byte) {
		var drawn scenario.Scenario
		// rapid skips an input that runs out, and the fuzzer makes many short ones.
		rapid.MakeFuzz(func(t *rapid.T) { drawn = scenarios.Draw(t, "scenario") })(t, slices.Concat(input, padding))
		s := c.newSearch(t)
		s.ShrinkTime = time.Second
		// The fuzzer kills a worker that spends ten seconds on an input.
		if worker := flag.Lookup("test.fuzzworker"); worker != nil && worker.Value.String() == "true" {
			s.Cluster.HangTimeout = min(c.hangTimeout, 2*time.Second)
		}
		s.Try([]scenario.Scenario{drawn})
		c.report(t, s.Result().Counterexamples)
	})
}

func (c *config) newSearch(t *testing.T) *hunt.Virtual {
	return &hunt.Virtual{
		Options: hunt.Options{Waivers: c.waivers, Devices: c.devices, Progress: func(note string) { t.Log(plain.Text(note)) }},
		T:       t, Controller: c.controller, Cluster: c.cluster(), Bubbles: c.bubbles, Verbosity: c.verbosity,
	}
}

func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data) // It never fails.
	return data
}
