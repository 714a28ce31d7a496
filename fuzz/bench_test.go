package fuzz_test

import (
	"fmt"
	"testing"

	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/fuzzing/virtual"
	"github.com/evictcheck/evictcheck/pkg/oracle"
	"github.com/evictcheck/evictcheck/reference"
)

// One operation is one scenario: generating it, its share of a start of the reference, playing it and judging it.
func BenchmarkSim(b *testing.B) {
	for _, size := range []int{virtual.BatchSize, 1} {
		b.Run(fmt.Sprint("per-start=", size), func(b *testing.B) {
			// synctest takes only a *testing.T, which it uses to report failures; the search reports none there.
			s := &virtual.Search{T: new(testing.T), Controller: reference.Run}
			b.ReportAllocs()
			for done := 0; done < b.N; done += size {
				s.Try(generate.Batch(generate.Options{Restarts: true}, 1, done, min(size, b.N-done)))
			}
			if passed := s.Tally.Verdicts[oracle.Pass]; passed != b.N {
				b.Fatalf("%d of %d scenarios passed", passed, b.N)
			}
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "scenarios/s")
		})
	}
}
