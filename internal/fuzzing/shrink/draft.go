package shrink

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// draft is a scenario whose length follows from its steps. Drafts share steps
// and their slices, so an edit copies what it changes.
type draft struct {
	steps []scenario.Step
	// tail is how long it runs on after its last deadline.
	tail     time.Duration
	settings []scenario.Setting
}

// rewrite returns d with each action replaced, or dropped if change returns nil.
func (d draft) rewrite(change func(i int, action scenario.Action) scenario.Action) draft {
	steps := make([]scenario.Step, 0, len(d.steps))
	for i, step := range d.steps {
		if action := change(i, step.Action); action != nil {
			steps = append(steps, scenario.Step{At: step.At, Action: action})
		}
	}
	return draft{steps, d.tail, d.settings}
}

func (d draft) replace(at int, with scenario.Action) draft {
	return d.rewrite(func(i int, action scenario.Action) scenario.Action {
		if i == at {
			return with
		}
		return action
	})
}

// editParts edits the parts of every step.
func (d draft) editParts(edit func(*scenario.Parts)) draft {
	return d.rewrite(func(_ int, action scenario.Action) scenario.Action { return scenario.Edit(action, edit) })
}

// eachToleration edits a copy of every toleration, and keeps those for which edit returns true.
func (d draft) eachToleration(edit func(*corev1.Toleration) bool) draft {
	return d.editParts(func(p *scenario.Parts) { p.Tolerations = edited(p.Tolerations, edit) })
}

// eachTaint edits a copy of every taint, and keeps those for which edit returns true.
func (d draft) eachTaint(edit func(*scenario.Taint) bool) draft {
	return d.editParts(func(p *scenario.Parts) { p.Taints = edited(p.Taints, edit) })
}

func edited[T any](items []T, edit func(*T) bool) []T {
	var kept []T
	for _, item := range items {
		if edit(&item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// without returns nil for no items, as a scenario that was read has it.
func without[T any](items []T, i int) []T { return slices.Concat(items[:i], items[i+1:]) }
