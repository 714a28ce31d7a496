package realtime

import (
	"fmt"
	"slices"

	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
)

// MaxWaveSize is the most scenarios that the runner plays side by side.
const MaxWaveSize = 600

// One wave in restartEvery restarts the subject. The first comes early, so that a short hunt has one.
const restartEvery, firstRestart = 4, 2

// waveSizeFor gives a subject about forty seconds of work at its request rate.
func waveSizeFor(rate float64) int {
	return min(int(max(4*rate, min(5*rate, 100))), MaxWaveSize)
}

// source deals out a seed's scenarios. Those that restart the subject or disturb its link come
// from sequences of their own, now and then, because they cannot share a wave.
type source struct {
	seed                              uint64
	plain, restarting, rough          generate.Options
	nextPlain, nextRestart, nextRough int
	waves                             int
}

func newSource(t target.Target, options Options) *source {
	plain := generate.Options{Shapes: true, RealTime: true, Comparisons: options.Comparisons, Devices: options.Devices}
	s := &source{seed: options.Seed, plain: plain, restarting: plain, rough: plain}
	s.rough.Rough = t.Link() != nil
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
	if s.waves%restartEvery == 0 && s.rough.Rough {
		return s.withOneFault(max(count/4, 1))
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

// withOneFault returns scenarios that put the same fault on the link, so that they can be lined up on it.
func (s *source) withOneFault(count int) []scenario.Scenario {
	var found []scenario.Scenario
	var fault scenario.Action
	for ; len(found) < count; s.nextRough++ {
		drawn := generate.Batch(s.rough, ^s.seed+1, s.nextRough, 1)[0]
		if i := slices.IndexFunc(drawn.Steps, generate.IsLinkFault); i >= 0 && (fault == nil || fault == drawn.Steps[i].Action) {
			drawn.Name, fault = fmt.Sprintf("seed-%d-rough-%d", s.seed, s.nextRough), drawn.Steps[i].Action
			found = append(found, drawn)
		}
	}
	return found
}
