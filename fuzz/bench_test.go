package fuzz_test

import (
	"crypto/sha256"
	"fmt"
	"runtime"
	"testing"

	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/fuzzing/virtual"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/reference"
)

// plainScenarios are those that every release has generated for the seed 1, so that their speeds can be compared.
func plainScenarios(first, count int) []scenario.Scenario {
	return generate.Batch(generate.Options{Restarts: true}, 1, first, count)
}

func TestTheBenchmarkPlaysWhatItAlwaysHas(t *testing.T) {
	const released = "56e7e72ee1a3eb13a55fe59bc76e701ef0ce7fe1a3fefdf7525a4517051d8c42" // from 7477b73
	content, err := scenario.Marshal(plainScenarios(0, 1000)...)
	if got := fmt.Sprintf("%x", sha256.Sum256(content)); err != nil || got != released {
		t.Errorf("the scenarios' digest is %s (%v); put what is new behind a field of generate.Options", got, err)
	}
}

// One operation is one scenario: generating it, its share of a start of the reference, playing it and judging it.
// As with [fuzz.Parallel], there is a bubble for each core that -cpu gives.
func BenchmarkSim(b *testing.B) {
	for _, size := range []int{virtual.BatchSize, 1} {
		b.Run(fmt.Sprint("per-start=", size), func(b *testing.B) { benchmarkSim(b, plainScenarios, size) })
	}
}

func benchmarkSim(b *testing.B, source virtual.Source, size int) {
	// synctest takes only a *testing.T, which it uses to report failures; the search reports none there.
	s := &virtual.Search{T: new(testing.T), Controller: reference.Run, Bubbles: runtime.GOMAXPROCS(0)}
	b.ReportAllocs()
	s.TryAll(source, b.N, size)
	if passed := s.Tally.Verdicts[judge.Pass]; passed != b.N {
		b.Fatalf("%d of %d scenarios passed", passed, b.N)
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "scenarios/s")
}
