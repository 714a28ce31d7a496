package judge

import (
	"slices"
)

// This file names a finding after the waivers that would allow it. More waivers never allow less.

// fewestWaivers returns the smallest subset of enough that allows the pod's
// fate. Ties go to the waivers in force, then to the later deviation.
func (p *life) fewestWaivers(enough, inForce requirementSet) requirementSet {
	enough &= p.deviations
	needed := p.indispensable(enough, p.suspects(enough))
	spare := p.suspects(enough &^ needed)
	for size := 0; ; size++ {
		best := strict
		subsets(needed, spare, size, func(set requirementSet) {
			if (best == strict || (set&^inForce).size() < (best&^inForce).size()) && p.allowedBy(set) {
				best = set
			}
		})
		if best != strict {
			return best
		}
	}
}

func (p *life) suspects(set requirementSet) (members []requirementSet) {
	for _, d := range slices.Backward(p.among(set)) {
		members = append(members, d.waiver)
	}
	return members
}

// indispensable returns those of the suspects without which enough is not. Halving spares most a trial of their own.
func (p *life) indispensable(enough requirementSet, suspects []requirementSet) requirementSet {
	rest := enough
	for _, suspect := range suspects {
		rest &^= suspect
	}
	if p.allowedBy(rest) {
		return strict
	}
	half := len(suspects) / 2
	if half == 0 {
		return suspects[0]
	}
	found := p.indispensable(enough, suspects[:half])
	if p.allowedBy(found) {
		return found
	}
	return found | p.indispensable(enough, suspects[half:])
}

// subsets visits base joined with each choice of size members, in their order.
func subsets(base requirementSet, members []requirementSet, size int, visit func(requirementSet)) {
	if size == 0 {
		visit(base)
		return
	}
	for i := 0; i+size <= len(members); i++ {
		subsets(base|members[i], members[i+1:], size-1, visit)
	}
}
