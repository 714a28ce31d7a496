package judge

import (
	"fmt"
	"slices"
)

// Waivers is the set of requirements that are waived. The zero value waives none.
type Waivers struct{ set requirementSet }

// NewWaivers starts from a profile, then waives and requires the requirements listed.
func NewWaivers(profile string, waive, require []Requirement) (Waivers, error) {
	var w Waivers
	switch profile {
	case ProfileCore:
		w.set = setOf(slices.DeleteFunc(Requirements(), func(r Requirement) bool { return !r.Extended() })...)
	case ProfileStrict:
	default:
		return Waivers{}, fmt.Errorf("unknown profile %q; use %s or %s", profile, ProfileCore, ProfileStrict)
	}
	for _, r := range slices.Concat(waive, require) {
		if _, err := ParseRequirement(string(r)); err != nil {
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
func (w Waivers) Has(r Requirement) bool { return w.set.has(setOf(r)) }

// List returns the waived requirements, in the order of [Requirements].
func (w Waivers) List() []Requirement { return w.set.list() }
