// Package generate makes valid scenarios at random.
//
// [Scenarios] is a rapid generator, and [Batch] draws from it by seed, outside
// any test. A [Tally] counts what a run really exercised.
package generate

import (
	"fmt"

	"pgregory.net/rapid"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// Options says what scenarios may contain. The zero value is for virtual time:
// countdowns of up to hours, and changes a millisecond from a deadline.
type Options struct {
	// RealTime keeps scenarios short, and their steps [Margin] clear of one
	// another and of every deadline.
	RealTime bool
	// Restarts lets a scenario restart the subject, which takes a wave of its own.
	Restarts bool
	// Rough makes about one scenario in six put faults on the subject's link. Most take a wave of their own.
	Rough bool
	// Failures makes nodes fail, flap and recover in about one scenario in eight, in virtual time only.
	Failures bool
	// Field adds what real clusters meet: failures in real time too, shutdowns, workloads, zones, full nodes,
	// days of uptime, and well-known keys and durations. The target needs a scheduler and a controller manager.
	Field bool
	// Shapes gives the pods and nodes of about one scenario in three a shape, or a disruption budget.
	Shapes bool
	// Devices gives the pods of about two scenarios in three claims, and taints their devices.
	Devices bool
	// Comparisons adds the operators Gt and Lt, which are behind a feature gate.
	Comparisons bool
}

// Scenarios returns a generator of valid scenarios, each long enough to be
// judged with a slack of up to [oracle.MaxSlack].
func Scenarios(options Options) *rapid.Generator[scenario.Scenario] {
	return rapid.Custom(func(t *rapid.T) scenario.Scenario {
		a := newAuthor(dice{t}, options)
		return a.shape(a.write())
	})
}

// Batch returns count scenarios from the endless sequence that seed stands for,
// starting at position first. Each is named after its seed and position.
func Batch(options Options, seed uint64, first, count int) []scenario.Scenario {
	generator := Scenarios(options)
	batch := make([]scenario.Scenario, count)
	for i := range batch {
		position := first + i
		batch[i] = generator.Example(int(scramble(scramble(seed) + uint64(position))))
		batch[i].Name = fmt.Sprintf("seed-%d-%d", seed, position)
	}
	return batch
}

// scramble keeps neighbouring seeds from sharing a sequence.
func scramble(x uint64) uint64 {
	for range 3 {
		x = (x + 1) * 0x9e3779b97f4a7c15
		x ^= x >> 32
	}
	return x
}
