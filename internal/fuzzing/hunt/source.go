package hunt

import (
	"cmp"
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

// patience is how many scenarios in a row may be passed over before it is taken that no more will do.
const patience = 3000

// waveSizeFor gives a subject about forty seconds of work at its request rate, if the target has the nodes for that.
func waveSizeFor(rate float64, info target.Info) int {
	return min(int(max(4*rate, min(5*rate, 100))), cmp.Or(info.MaxNodes, MaxWaveSize+1)-1, MaxWaveSize)
}

// source deals out those of a seed's scenarios that the target can play. Those that restart the subject or
// disturb its link come from sequences of their own, now and then, because they cannot share a wave.
type source struct {
	info                            target.Info
	canPlay                         func(scenario.Scenario) bool
	plain, loops, restarting, rough sequence
	waves                           int
}

type sequence struct {
	generate.Options
	seed uint64
	// name goes before a scenario's position.
	name     string
	position int
}

func newSource(t target.Target, canPlay func(scenario.Scenario) bool, o Options) *source {
	base := generate.Options{Shapes: true, Field: true, RealTime: true, Comparisons: o.Comparisons, Devices: o.Devices}
	of := func(seed uint64, kind string) sequence {
		return sequence{Options: base, seed: seed, name: fmt.Sprintf("seed-%d-%s", o.Seed, kind)}
	}
	s := &source{info: t.Info(), canPlay: canPlay}
	s.plain, s.restarting, s.rough, s.loops = of(o.Seed, ""), of(^o.Seed, "restart-"), of(^o.Seed+1, "rough-"), of(^o.Seed+2, "shutdown-")
	s.restarting.Restarts, s.rough.Rough = t.Subject() != nil, t.Link() != nil
	return s
}

func (s *source) next(count int) []scenario.Scenario {
	if count <= 0 {
		return nil
	}
	s.waves++
	// These are lined up on their fault, so the runner cannot spread their load.
	few := max(count/4, min(count, 2))
	if s.waves%restartEvery == firstRestart && s.restarting.Restarts {
		if wave := s.fill(nil, &s.restarting, few, alike(scenario.Is[scenario.RestartController])); len(wave) > 0 {
			return wave
		}
	}
	if s.waves%restartEvery == 0 && s.rough.Rough {
		if wave := s.fill(nil, &s.rough, few, alike(generate.IsLinkFault)); len(wave) > 0 {
			return wave
		}
	}
	// A rescheduling loop keeps a control plane busy, so a wave has no more than one. It would crowd a small wave out.
	var wave []scenario.Scenario
	if s.waves%restartEvery == 1 || count > restartEvery {
		wave = s.fill(nil, &s.loops, 1, scenario.Scenario.MayLoop)
	}
	return s.fill(wave, &s.plain, count, func(drawn scenario.Scenario) bool { return !drawn.MayLoop() })
}

// alike wants scenarios that have a step of some kind, and the same one as the first that it wanted.
func alike(kind func(scenario.Step) bool) func(scenario.Scenario) bool {
	var first scenario.Action
	return func(s scenario.Scenario) bool {
		i := slices.IndexFunc(s.Steps, kind)
		// A failed node may hold a scenario's steps back, and so put it out of line.
		if i < 0 || s.FailsNodes() {
			return false
		}
		first = cmp.Or(first, s.Steps[i].Action)
		return first == s.Steps[i].Action
	}
}

// fill adds scenarios that are wanted until the wave has count, or the target no room.
func (s *source) fill(wave []scenario.Scenario, from *sequence, count int, wanted func(scenario.Scenario) bool) []scenario.Scenario {
	nodes, failed := 0, 0
	fits := func(drawn scenario.Scenario) bool {
		more, moreFailed := nodes+len(drawn.Nodes()), failed
		if drawn.FailsNodes() {
			moreFailed += len(drawn.Nodes())
		}
		// The canary takes a node, and a scenario that the target can play at all can be a wave by itself.
		if nodes > 0 && (s.info.MaxNodes > 0 && more >= s.info.MaxNodes || s.info.MaxFailedNodes > 0 && moreFailed > max(s.info.MaxFailedNodes, failed)) {
			return false
		}
		nodes, failed = more, moreFailed
		return true
	}
	for _, taken := range wave {
		fits(taken)
	}
	for passed := 0; len(wave) < count && passed < patience && nodes != s.info.MaxNodes-1; from.position++ {
		drawn := generate.Batch(from.Options, from.seed, from.position, 1)[0]
		if passed++; s.canPlay(drawn) && wanted(drawn) && fits(drawn) {
			drawn.Name = fmt.Sprint(from.name, from.position)
			wave, passed = append(wave, drawn), 0
		}
	}
	return wave
}
