// Package mutants holds wrong eviction controllers, to prove that the harness
// catches them and blames the right requirement.
//
// There is one small controller, [Correct], whose decisions are seams. Each
// [Mutant] is that controller with one fault. None of it is shared with the
// reference controller, which has no fault switches.
//
// The catalog alone, and the fuzzer alone, must each blame every mutant for its own fault. To add one, replace one
// decision in seams.go, and take Blame and Also from the requirements, not from a run. Two faults are not caught, on
// purpose: counting an undated taint afresh after a new list, which the rule allows, and setting no timeout on a
// request, which the API server ends after a minute.
package mutants

import (
	"context"
	"slices"

	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// Mutant is a controller with one fault.
type Mutant struct {
	Name string
	// Blame lists the requirements that the fault is about. The harness must report each.
	Blame []oracle.Requirement
	// Also lists the others that it breaks on the way. A pod evicted for a NoSchedule
	// taint, say, may be one whose infinite toleration should have kept it.
	Also []oracle.Requirement
	// Ambiguous means that even a scenario of the catalog may name one of those: its
	// history alone is just what a subject with that other fault would have left.
	Ambiguous bool

	// A mutant has one of these.
	fault       func(*seams)
	deviceFault func(*deviceSeams)
}

// All returns every mutant.
func All() []Mutant {
	return slices.Concat(matchingMutants, deadlineMutants, trackingMutants, evictionMutants, removalMutants, sparingMutants, linkMutants, deviceMutants)
}

// Run runs the mutant until ctx ends.
func (m Mutant) Run(ctx context.Context, config *rest.Config) error {
	if m.Devices() {
		return runWithDevices(ctx, config, m.deviceFault)
	}
	s := soundSeams()
	m.fault(&s)
	return run(ctx, config, s)
}

// Correct runs the controller with no fault until ctx ends.
func Correct(ctx context.Context, config *rest.Config) error { return run(ctx, config, soundSeams()) }

type blame = []oracle.Requirement

// What a wrong deadline can break, depending on the pod that it hits.
var (
	tooSoon = blame{oracle.TolerationSeconds, oracle.InfiniteToleration, oracle.Cancellation}
	tooLate = blame{oracle.Untolerated, oracle.TolerationSeconds}
)
