package fuzz_test

import (
	"crypto/sha256"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/fuzzing/hunt"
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
	for _, size := range []int{hunt.BatchSize, 1} {
		b.Run(fmt.Sprint("per-start=", size), func(b *testing.B) { benchmarkSim(b, plainScenarios, size) })
	}
	// These come in batches of the size that a batch's failures make.
	b.Run("failed-node-and-workload", func(b *testing.B) { benchmarkSim(b, failedNodesAndWorkloads(), hunt.BatchSize/8) })
	b.Run("as-generated", func(b *testing.B) {
		benchmarkSim(b, func(first, count int) []scenario.Scenario {
			return generate.Batch(hunt.Generated(false), 1, first, count)
		}, hunt.BatchSize)
	})
}

var failedNodesAndWorkloads = sync.OnceValue(func() hunt.Source {
	found := slices.DeleteFunc(generate.Batch(hunt.Generated(false), 1, 0, 5000), func(s scenario.Scenario) bool {
		return !s.FailsNodes() || !slices.ContainsFunc(s.Steps, scenario.CreatesWorkload) || s.MayLoop()
	})
	return func(first, count int) (batch []scenario.Scenario) {
		for i := range count {
			batch = append(batch, found[(first+i)%len(found)])
		}
		return batch
	}
})

func benchmarkSim(b *testing.B, source hunt.Source, size int) {
	s := &hunt.Virtual{Controller: reference.Run, Bubbles: runtime.GOMAXPROCS(0)}
	s.Cluster.Guard = reference.ShutdownGuard()
	b.ReportAllocs()
	b.ResetTimer()
	s.TryAll(source, b.N, size)
	if passed := s.Result().Verdicts[judge.Pass]; passed != b.N {
		b.Fatalf("%d of %d scenarios passed", passed, b.N)
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "scenarios/s")
}
