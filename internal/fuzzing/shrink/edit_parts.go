package shrink

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// plainerParts returns d with a taint, a toleration or a name dropped or made plainer.
func (d draft) plainerParts() []draft {
	drafts := slices.Concat(d.renamed(), d.reordered())
	keys := namesIn(d.steps).keys
	var state scenario.State
	for i, step := range d.steps {
		parts := scenario.PartsOf(step.Action)
		for _, action := range slices.Concat(fewerTolerations(step.Action, parts.Tolerations), plainerActions(step.Action, &state), plainerShapes(step.Action), plainerDevices(step.Action), plainerWorkloads(step.Action)) {
			drafts = append(drafts, d.replace(i, action))
		}
		for _, t := range parts.Tolerations {
			drafts = slices.Concat(drafts, d.plainerToleration(t, keys), d.dueAtOnce(t))
		}
		for _, t := range parts.Taints {
			drafts = append(drafts, d.plainerTaint(t)...)
		}
		state.Apply(step)
	}
	return drafts
}

// fewerTolerations returns action less one of its tolerations, or the seconds of one.
func fewerTolerations(action scenario.Action, tolerations []corev1.Toleration) []scenario.Action {
	var fewer []scenario.Action
	for i, t := range tolerations {
		fewer = append(fewer, scenario.Edit(action, func(p *scenario.Parts) { p.Tolerations = without(tolerations, i) }))
		if t.TolerationSeconds != nil {
			forever := slices.Clone(tolerations)
			forever[i].TolerationSeconds = nil
			fewer = append(fewer, scenario.Edit(action, func(p *scenario.Parts) { p.Tolerations = forever }))
		}
	}
	return fewer
}

// plainerActions returns what could stand for an action that has not been applied yet.
func plainerActions(action scenario.Action, state *scenario.State) []scenario.Action {
	plainer := []scenario.Action{plainest(action)}
	if a, ok := action.(scenario.WatchFault); ok {
		for _, of := range []scenario.Watched{scenario.WatchedPods, scenario.WatchedNodes, scenario.WatchedDevices} {
			if a.Of == "" && (!of.OfDevices() || len(state.Devices) > 0) {
				plainer = append(plainer, scenario.WatchFault{Of: of, Hold: a.Hold, Then: a.Then, Paged: a.Paged, ReadsFail: a.ReadsFail})
			}
		}
		plainer = append(plainer, scenario.WatchFault{Of: a.Of, Hold: a.Hold, Then: scenario.WatchResumes, ReadsFail: a.ReadsFail},
			scenario.WatchFault{Of: a.Of, Hold: a.Hold, Then: a.Then, Paged: a.Paged})
	}
	// A pod that is never due is plainest with no node, and to drop its tolerations first would make it due.
	if a, ok := action.(scenario.CreatePod); ok && a.Node != "" && len(a.Tolerations) > 0 {
		plainer = append(plainer, scenario.CreatePod{Name: a.Name})
	}
	if a, ok := action.(scenario.SetTaints); ok {
		for i, t := range a.Taints {
			plainer = append(plainer, scenario.SetTaints{Node: a.Node, Taints: without(a.Taints, i)}, scenario.AddTaint{Node: a.Node, Taint: t})
		}
		for _, t := range state.Node(a.Node).Taints {
			plainer = append(plainer, scenario.RemoveTaint{Node: a.Node, Key: t.Key})
		}
	}
	return slices.DeleteFunc(plainer, func(a scenario.Action) bool { return a == nil })
}

// plainest returns action with the plainest value in each field that is not
// one of its parts, or nil if it has no such field.
func plainest(action scenario.Action) scenario.Action {
	switch a := action.(type) {
	case scenario.RemoveTaint:
		return scenario.RemoveTaint{Node: a.Node, Key: a.Key}
	case scenario.FinishPod:
		return scenario.FinishPod{Pod: a.Pod, Phase: corev1.PodSucceeded}
	case scenario.BootNode:
		return scenario.BootNode{Node: a.Node}
	case scenario.WatchFault:
		a.Paged = false
		return a
	case scenario.WriteFault:
		a.DeletesOnly = false
		return a
	case scenario.CreateDeployment:
		a.Replicas = 1
		return a
	case scenario.CreateStatefulSet:
		a.Replicas = 1
		return a
	case scenario.CreateJob:
		a.Parallelism, a.PodReplacementPolicy = 1, ""
		return a
	case scenario.RestartController:
		return scenario.RestartController{Down: a.Down}
	case scenario.ShutdownNode:
		return scenario.SetNodeReady{Node: a.Node, Health: scenario.NotReady}
	case scenario.SetNodeReady:
		if a.Health == scenario.Silent {
			a.Health = scenario.NotReady
		}
		return a
	default:
		return nil
	}
}

// plainerToleration edits a toleration wherever it appears, because the API
// lets a later step change nothing about it but its seconds.
func (d draft) plainerToleration(target corev1.Toleration, keys []string) []draft {
	type toleration = corev1.Toleration
	changes := []func(*toleration){
		func(t *toleration) { t.TolerationSeconds = nil },
		func(t *toleration) { t.Operator, t.Value = corev1.TolerationOpExists, "" },
		func(t *toleration) { t.Effect = corev1.TaintEffectNoExecute },
		func(t *toleration) { t.Operator = cmp.Or(t.Operator, corev1.TolerationOpEqual) },
		func(t *toleration) { t.Effect = firmer(t.Effect) },
	}
	for _, key := range keys {
		changes = append(changes, func(t *toleration) { t.Key = cmp.Or(t.Key, key) })
	}
	return variants(d.eachToleration, target, func(t toleration) bool { return t.MatchToleration(&target) }, changes...)
}

// dueAtOnce drops a toleration and puts the taints off by its seconds, so that the deadline stays where it was.
func (d draft) dueAtOnce(target corev1.Toleration) []draft {
	seconds := target.TolerationSeconds
	if seconds == nil || *seconds <= 0 || *seconds > 3600 {
		return nil
	}
	d = d.eachToleration(func(t *corev1.Toleration) bool { return !t.MatchToleration(&target) })
	for i, step := range d.steps {
		if len(scenario.PartsOf(step.Action).Taints) > 0 {
			d.steps[i].At += time.Duration(*seconds) * time.Second
		}
	}
	slices.SortStableFunc(d.steps, func(a, b scenario.Step) int { return cmp.Compare(a.At, b.At) })
	if !generate.Roomy(d.steps) {
		return nil // A taint that lands on another step turns the failure into a race.
	}
	return []draft{d}
}

// plainerTaint edits a taint wherever it appears.
func (d draft) plainerTaint(target scenario.Taint) []draft {
	drafts := variants(d.eachTaint, target, target.SameSlot,
		func(t *scenario.Taint) { t.TimeAdded = nil },
		func(t *scenario.Taint) { t.Value = "" },
		func(t *scenario.Taint) { t.Effect = corev1.TaintEffectNoExecute },
		func(t *scenario.Taint) { t.Effect = firmer(t.Effect) })
	drafts[0] = drafts[0].keep(func(int) bool { return true }) // a step may have removed what is now dropped
	return drafts
}

// variants returns a draft without all that is like target, then one for each change that alters target.
func variants[T comparable](each func(func(*T) bool) draft, target T, like func(T) bool, changes ...func(*T)) []draft {
	drafts := []draft{each(func(t *T) bool { return !like(*t) })}
	for _, change := range changes {
		changed := target
		if change(&changed); changed != target {
			drafts = append(drafts, each(func(t *T) bool {
				if like(*t) {
					change(t)
				}
				return true
			}))
		}
	}
	return drafts
}

func firmer(effect corev1.TaintEffect) corev1.TaintEffect {
	if effect == corev1.TaintEffectPreferNoSchedule {
		return corev1.TaintEffectNoSchedule
	}
	return effect
}
