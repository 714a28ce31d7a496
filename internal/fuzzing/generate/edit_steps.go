package generate

import (
	"slices"

	"github.com/evictcheck/evictcheck/pkg/scenario"
)

// fewerSteps returns d with steps dropped or folded into others.
func (d draft) fewerSteps() []draft {
	drafts := slices.Concat(d.withoutOneStep(), d.folded())
	for i := range d.steps {
		drafts = append(drafts, d.keep(func(k int) bool { return k < i }))
		for j := range i {
			drafts = append(drafts, d.keep(func(k int) bool { return k != i && k != j }))
		}
	}
	for _, name := range namesIn(d.steps).pods {
		drafts = append(drafts, d.keep(func(k int) bool {
			pod := podOf(d.steps[k].Action)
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
	w := &world{}
	return d.rewrite(func(i int, action scenario.Action) scenario.Action {
		if !wanted(i) || w.orphans(action) {
			return nil
		}
		w.apply(d.steps[i])
		return action
	})
}

func (w *world) orphans(action scenario.Action) bool {
	switch a := action.(type) {
	case scenario.CreatePod:
		return false
	case scenario.RemoveTaint:
		n := w.node(a.Node)
		return len(taintsAfter(n.current(), a)) == len(n.taints)
	}
	name := podOf(action)
	return name != "" && w.pod(name) == nil
}

// folded returns d with two steps on one pod, or on one node's taints, made
// into one that has their joint effect, at the time of either.
func (d draft) folded() []draft {
	var drafts []draft
	w := &world{}
	for later, step := range d.steps {
		w.apply(step)
		for earlier := range later {
			if joint := w.fold(d.steps[earlier].Action, step.Action); joint != nil {
				drafts = append(drafts,
					d.replace(earlier, joint).replace(later, nil),
					d.replace(later, joint).replace(earlier, nil))
			}
		}
	}
	return drafts
}

// fold returns one action for two, or nil. The later one has just been applied.
func (w *world) fold(earlier, later scenario.Action) scenario.Action {
	if node := taintedNode(later); node != "" && node == taintedNode(earlier) {
		return scenario.SetTaints{Node: node, Taints: w.node(node).current()}
	}
	create, ok := earlier.(scenario.CreatePod)
	if !ok || create.Name != podOf(later) {
		return nil
	}
	switch a := later.(type) {
	case scenario.BindPod:
		create.Node = a.Node
	case scenario.SetTolerations:
		create.Tolerations = a.Tolerations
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
