package judge

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// Waivers is the set of requirements that are waived. The zero value waives none.
type Waivers struct{ set requirementSet }

// NewWaivers starts from a profile, then waives and requires the requirements listed.
func NewWaivers(profile string, waive, require []oracle.Requirement) (Waivers, error) {
	var w Waivers
	switch profile {
	case oracle.ProfileCore:
		w.set = setOf(slices.DeleteFunc(oracle.Requirements(), func(r oracle.Requirement) bool { return !r.Extended() })...)
	case oracle.ProfileStrict:
	default:
		return Waivers{}, fmt.Errorf("unknown profile %q; use %s or %s", profile, oracle.ProfileCore, oracle.ProfileStrict)
	}
	for _, r := range slices.Concat(waive, require) {
		if _, err := oracle.ParseRequirement(string(r)); err != nil {
			return Waivers{}, err
		}
	}
	for _, r := range waive {
		if slices.Contains(require, r) {
			return Waivers{}, fmt.Errorf("%s is both waived and required; choose one", r)
		}
	}
	w.set = (w.set | setOf(waive...)) &^ setOf(require...)
	return w, nil
}

// Has reports whether r is waived.
func (w Waivers) Has(r oracle.Requirement) bool { return w.set.has(setOf(r)) }

// List returns the waived requirements, in the order of [Requirements].
func (w Waivers) List() []oracle.Requirement { return w.set.list() }

// requirementSet has one bit per requirement. A test fails if they outgrow it.
type requirementSet uint64

const strict, waiveAll requirementSet = 0, math.MaxUint64

var requirements = oracle.Requirements()

func setOf(some ...oracle.Requirement) requirementSet {
	var s requirementSet
	for _, r := range some {
		if i := slices.Index(requirements, r); i >= 0 {
			s |= 1 << i
		}
	}
	return s
}

func (s requirementSet) has(some requirementSet) bool { return s&some != 0 }

func (s requirementSet) size() int { return bits.OnesCount64(uint64(s)) }

func (s requirementSet) list() []oracle.Requirement {
	var listed []oracle.Requirement
	for i, id := range requirements {
		if s&(1<<i) != 0 {
			listed = append(listed, id)
		}
	}
	return listed
}
