package generate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/pkg/scenario"
)

// podOf returns the pod that an action is about, or "".
func podOf(action scenario.Action) string {
	switch a := action.(type) {
	case scenario.CreatePod:
		return a.Name
	case scenario.BindPod:
		return a.Pod
	case scenario.DeletePod:
		return a.Pod
	case scenario.FinishPod:
		return a.Pod
	case scenario.SetTolerations:
		return a.Pod
	}
	return ""
}

func tolerationsOf(action scenario.Action) []corev1.Toleration {
	switch a := action.(type) {
	case scenario.CreatePod:
		return a.Tolerations
	case scenario.SetTolerations:
		return a.Tolerations
	case scenario.CreateDeployment:
		return a.Tolerations
	case scenario.CreateDaemonSet:
		return a.Tolerations
	}
	return nil
}

func withTolerations(action scenario.Action, tolerations []corev1.Toleration) scenario.Action {
	if len(tolerations) == 0 {
		tolerations = nil
	}
	switch a := action.(type) {
	case scenario.CreatePod:
		a.Tolerations = tolerations
		return a
	case scenario.SetTolerations:
		a.Tolerations = tolerations
		return a
	case scenario.CreateDeployment:
		a.Tolerations = tolerations
		return a
	case scenario.CreateDaemonSet:
		a.Tolerations = tolerations
		return a
	}
	return action
}

func taintsOf(action scenario.Action) []scenario.Taint {
	switch a := action.(type) {
	case scenario.AddTaint:
		return []scenario.Taint{a.Taint}
	case scenario.SetTaints:
		return a.Taints
	}
	return nil
}

// withTaints returns nil for a step that would have no taint left to add.
func withTaints(action scenario.Action, taints []scenario.Taint) scenario.Action {
	if len(taints) == 0 {
		taints = nil
	}
	switch a := action.(type) {
	case scenario.AddTaint:
		if taints == nil {
			return nil
		}
		a.Taint = taints[0]
		return a
	case scenario.SetTaints:
		a.Taints = taints
		return a
	}
	return action
}

// rewrite returns d with each action replaced, or dropped if change returns nil.
func (d draft) rewrite(change func(i int, action scenario.Action) scenario.Action) draft {
	steps := make([]scenario.Step, 0, len(d.steps))
	for i, step := range d.steps {
		if action := change(i, step.Action); action != nil {
			steps = append(steps, scenario.Step{At: step.At, Action: action})
		}
	}
	return draft{steps, d.tail}
}

func (d draft) replace(at int, with scenario.Action) draft {
	return d.rewrite(func(i int, action scenario.Action) scenario.Action {
		if i == at {
			return with
		}
		return action
	})
}

// eachToleration edits a copy of every toleration, and keeps those for which edit returns true.
func (d draft) eachToleration(edit func(*corev1.Toleration) bool) draft {
	return d.rewrite(func(_ int, action scenario.Action) scenario.Action {
		return withTolerations(action, edited(tolerationsOf(action), edit))
	})
}

// eachTaint edits a copy of every taint, and keeps those for which edit returns true.
func (d draft) eachTaint(edit func(*scenario.Taint) bool) draft {
	return d.rewrite(func(_ int, action scenario.Action) scenario.Action {
		return withTaints(action, edited(taintsOf(action), edit))
	})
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

func without[T any](items []T, i int) []T { return slices.Delete(slices.Clone(items), i, i+1) }
