package shrink

import (
	"slices"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// fewerSteps returns d with steps dropped or folded into others.
func (d draft) fewerSteps() []draft {
	drafts := slices.Concat(d.withoutOneStep(), d.folded(), d.smallerClusters())
	for i := range d.steps {
		drafts = append(drafts, d.keep(func(k int) bool { return k < i }))
		for j := range i {
			drafts = append(drafts, d.keep(func(k int) bool { return k != i && k != j }))
		}
	}
	for _, name := range namesIn(d.steps).pods {
		drafts = append(drafts, d.keep(func(k int) bool {
			pod := scenario.PartsOf(d.steps[k].Action).Pod
			return pod == "" || pod == name
		}))
	}
	return slices.DeleteFunc(drafts, func(shorter draft) bool { return len(shorter.steps) == 0 })
}

func (d draft) withoutOneStep() []draft {
	drafts := make([]draft, len(d.steps))
	for i := range d.steps {
		drafts[i] = d.keep(func(k int) bool { return k != i })
	}
	return drafts
}

// keep returns the steps that are wanted, less those left with nothing to act on.
func (d draft) keep(wanted func(i int) bool) draft {
	var state scenario.State
	return d.rewrite(func(i int, action scenario.Action) scenario.Action {
		if !wanted(i) || state.Apply(d.steps[i]).Moot {
			return nil
		}
		return heldClaims(action, &state)
	})
}

// folded returns d with two steps on one pod, or on one node's taints, made
// into one that has their joint effect, at the time of either.
func (d draft) folded() []draft {
	var drafts []draft
	var state scenario.State
	changes := make([]scenario.Change, len(d.steps))
	for later, step := range d.steps {
		changes[later] = state.Apply(step)
		for earlier := range later {
			if joint := fold(d.steps[earlier], step, changes[earlier], changes[later]); joint != nil {
				drafts = append(drafts,
					d.replace(earlier, joint).replace(later, nil),
					d.replace(later, joint).replace(earlier, nil))
			}
		}
	}
	return drafts
}

// fold returns one action for two steps, or nil. The second has just been applied.
func fold(earlier, later scenario.Step, first, second scenario.Change) scenario.Action {
	if node := second.Node; node != nil && node == first.Node && !first.Reported && !second.Reported && !node.Deleted() {
		return scenario.SetTaints{Node: node.Name, Taints: slices.Clone(node.Taints)}
	}
	create, ok := earlier.Action.(scenario.CreatePod)
	switch parts := scenario.PartsOf(later.Action); {
	case !ok || create.Name != parts.Pod:
		return nil
	case scenario.Is[scenario.BindPod](later):
		create.Node = parts.Nodes[0]
	case scenario.Is[scenario.SetTolerations](later):
		create.Tolerations = parts.Tolerations
	default:
		return nil
	}
	return create
}

// reordered returns d with the actions of two steps swapped.
func (d draft) reordered() []draft {
	var drafts []draft
	for i := range d.steps {
		for j := range i {
			drafts = append(drafts, d.replace(j, d.steps[i].Action).replace(i, d.steps[j].Action))
		}
	}
	return drafts
}
