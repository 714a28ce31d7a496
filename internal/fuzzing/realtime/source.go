package realtime

import (
	"fmt"
	"slices"

	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/pkg/scenario"
)

// MaxWaveSize is the most scenarios that the runner plays side by side.
const MaxWaveSize = 600

// One wave in restartEvery restarts the subject. The first comes early, so that a short hunt has one.
const restartEvery, firstRestart = 4, 2

// waveSizeFor gives a subject about forty seconds of work at its request rate.
func waveSizeFor(rate float64) int {
	return min(int(max(4*rate, min(5*rate, 100))), MaxWaveSize)
}

// source deals out a seed's scenarios. Those that restart the subject come
// from a sequence of their own, now and then, because they cannot share a wave.
type source struct {
	seed                   uint64
	plain, restarting      generate.Options
	nextPlain, nextRestart int
	waves                  int
}

func newSource(t target.Target, options Options) *source {
	plain := generate.Options{Shapes: true, RealTime: true, Comparisons: options.Comparisons}
	s := &source{seed: options.Seed, plain: plain, restarting: plain}
	s.plain.Shutdowns = t.Unsupported(scenario.ShutdownNode{}) == ""
	s.restarting.Restarts = t.Subject() != nil
	return s
}

func (s *source) next(count int) []scenario.Scenario {
	if count <= 0 {
		return nil
	}
	if s.waves++; s.waves%restartEvery == firstRestart && s.restarting.Restarts {
		// They are lined up on their restart, so the runner cannot spread their load.
		return s.restarts(max(count/4, 1))
	}
	s.nextPlain += count
	return generate.Batch(s.plain, s.seed, s.nextPlain-count, count)
}

func (s *source) restarts(count int) []scenario.Scenario {
	var found []scenario.Scenario
	for ; len(found) < count; s.nextRestart++ {
		drawn := generate.Batch(s.restarting, ^s.seed, s.nextRestart, 1)[0]
		if slices.ContainsFunc(drawn.Steps, func(step scenario.Step) bool {
			_, restarts := step.Action.(scenario.RestartController)
			return restarts
		}) {
			drawn.Name = fmt.Sprintf("seed-%d-restart-%d", s.seed, s.nextRestart)
			found = append(found, drawn)
		}
	}
	return found
}
