package generate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/pkg/scenario"
)

// plainerParts returns d with a taint, a toleration or a name dropped or made plainer.
func (d draft) plainerParts() []draft {
	drafts := slices.Concat(d.renamed(), d.reordered())
	keys := namesIn(d.steps).keys
	w := &world{}
	for i, step := range d.steps {
		for _, action := range w.plainerActions(step.Action) {
			drafts = append(drafts, d.replace(i, action))
		}
		for _, t := range tolerationsOf(step.Action) {
			drafts = append(drafts, d.plainerToleration(t, keys)...)
		}
		for _, t := range taintsOf(step.Action) {
			drafts = append(drafts, d.plainerTaint(t)...)
		}
		w.apply(step)
	}
	return drafts
}

// plainerActions returns what could stand for an action that has not been applied yet.
func (w *world) plainerActions(action scenario.Action) []scenario.Action {
	var plainer []scenario.Action
	tolerations := tolerationsOf(action)
	for i, t := range tolerations {
		plainer = append(plainer, withTolerations(action, without(tolerations, i)))
		if t.TolerationSeconds != nil {
			forever := slices.Clone(tolerations)
			forever[i].TolerationSeconds = nil
			plainer = append(plainer, withTolerations(action, forever))
		}
	}
	switch a := action.(type) {
	case scenario.SetTaints:
		for i, t := range a.Taints {
			plainer = append(plainer, withTaints(a, without(a.Taints, i)), scenario.AddTaint{Node: a.Node, Taint: t})
		}
		for _, t := range w.node(a.Node).taints {
			plainer = append(plainer, scenario.RemoveTaint{Node: a.Node, Key: t.Key})
		}
	case scenario.RemoveTaint:
		plainer = append(plainer, scenario.RemoveTaint{Node: a.Node, Key: a.Key})
	case scenario.FinishPod:
		plainer = append(plainer, scenario.FinishPod{Pod: a.Pod, Phase: corev1.PodSucceeded})
	case scenario.BootNode:
		plainer = append(plainer, scenario.BootNode{Node: a.Node})
	case scenario.CreateDeployment:
		a.Replicas = 1
		plainer = append(plainer, a)
	}
	return plainer
}

// plainerToleration edits a toleration wherever it appears, because the API
// lets a later step change nothing about it but its seconds.
func (d draft) plainerToleration(target corev1.Toleration, keys []string) []draft {
	var drafts []draft
	edit := func(change func(*corev1.Toleration)) {
		changed := target
		if change(&changed); changed == target {
			return
		}
		drafts = append(drafts, d.eachToleration(func(t *corev1.Toleration) bool {
			if t.MatchToleration(&target) {
				change(t)
			}
			return true
		}))
	}
	drafts = append(drafts, d.eachToleration(func(t *corev1.Toleration) bool { return !t.MatchToleration(&target) }))
	edit(func(t *corev1.Toleration) { t.TolerationSeconds = nil })
	edit(func(t *corev1.Toleration) { t.Operator, t.Value = corev1.TolerationOpExists, "" })
	edit(func(t *corev1.Toleration) { t.Effect = corev1.TaintEffectNoExecute })
	if target.Operator == "" {
		edit(func(t *corev1.Toleration) { t.Operator = corev1.TolerationOpEqual })
	}
	if target.Effect == corev1.TaintEffectPreferNoSchedule {
		edit(func(t *corev1.Toleration) { t.Effect = corev1.TaintEffectNoSchedule })
	}
	if target.Key == "" {
		for _, key := range keys {
			edit(func(t *corev1.Toleration) { t.Key = key })
		}
	}
	return drafts
}

// plainerTaint edits a taint wherever it appears.
func (d draft) plainerTaint(target scenario.Taint) []draft {
	dropped := d.eachTaint(func(t *scenario.Taint) bool { return !sameSlot(*t, target) })
	drafts := []draft{dropped.keep(func(int) bool { return true })}
	edit := func(change func(*scenario.Taint)) {
		changed := target
		if change(&changed); changed == target {
			return
		}
		drafts = append(drafts, d.eachTaint(func(t *scenario.Taint) bool {
			if sameSlot(*t, target) {
				change(t)
			}
			return true
		}))
	}
	edit(func(t *scenario.Taint) { t.TimeAdded = nil })
	edit(func(t *scenario.Taint) { t.Value = "" })
	edit(func(t *scenario.Taint) { t.Effect = corev1.TaintEffectNoExecute })
	if target.Effect == corev1.TaintEffectPreferNoSchedule {
		edit(func(t *scenario.Taint) { t.Effect = corev1.TaintEffectNoSchedule })
	}
	return drafts
}
