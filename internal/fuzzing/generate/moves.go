package generate

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/pkg/scenario"
)

// A move returns an action that makes sense now, or nil if it has none.
var moves = []struct {
	weight int
	make   func(*author) scenario.Action
}{
	{16, (*author).addTaint},
	{14, (*author).removeTaint},
	{8, (*author).swapTaints},
	{5, (*author).rewriteTaint},
	{18, (*author).editTolerations},
	{8, (*author).createPod},
	{9, (*author).reuseName},
	{10, (*author).bindPod},
	{5, (*author).deletePod},
	{2, (*author).finishPod},
	{2, (*author).deleteNode},
	{8, (*author).restart},
	{6, (*author).refuseDeletes},
}

func (a *author) move() {
	// A countdown that outlives its pod shows only if the name comes back.
	if deleted, ok := a.steps[len(a.steps)-1].Action.(scenario.DeletePod); ok && a.chance(70) && a.add(a.namesake(deleted.Pod)) {
		return
	}
	total := 0
	for _, m := range moves {
		total += m.weight
	}
	const tries = 5
	for range tries {
		roll, i := a.below(total), 0
		for ; roll >= moves[i].weight; i++ {
			roll -= moves[i].weight
		}
		if action := moves[i].make(a); action != nil && a.add(action) {
			return
		}
	}
}

func (a *author) addTaint() scenario.Action {
	n, t := a.liveNode(), a.taint()
	if slices.ContainsFunc(n.taints, func(old taint) bool { return sameSlot(old.Taint, t) }) {
		return nil
	}
	return scenario.AddTaint{Node: n.name, Taint: t}
}

func (a *author) removeTaint() scenario.Action {
	n := a.liveNode()
	if len(n.taints) == 0 {
		return nil
	}
	t := oneOf(a.dice, n.taints...)
	return scenario.RemoveTaint{Node: n.name, Key: t.Key, Effect: oneOf(a.dice, "", t.Effect)}
}

// swapTaints keeps some of a node's taints and adds others, in one write.
func (a *author) swapTaints() scenario.Action {
	n := a.liveNode()
	taints := slices.DeleteFunc(n.current(), func(scenario.Taint) bool { return a.chance(60) })
	for _, t := range a.taints(a.between(0, 2)) {
		taints = taintsAfter(taints, scenario.AddTaint{Taint: t})
	}
	if len(taints) == 0 {
		if len(n.taints) == 0 {
			return nil
		}
		taints = nil
	}
	if a.chance(30) {
		slices.Reverse(taints)
	}
	return scenario.SetTaints{Node: n.name, Taints: taints}
}

// rewriteTaint gives a taint another value or timeAdded, or writes it again as it was.
func (a *author) rewriteTaint() scenario.Action {
	n := a.liveNode()
	if len(n.taints) == 0 {
		return nil
	}
	t := oneOf(a.dice, n.taints...).Taint
	t.Value, t.TimeAdded = oneOf(a.dice, a.style.values...), a.stamp()
	return scenario.AddTaint{Node: n.name, Taint: t}
}

// editTolerations does what the API allows: it changes seconds, or adds a toleration.
func (a *author) editTolerations() scenario.Action {
	p := a.somePod(a.running)
	if p == nil {
		return nil
	}
	tolerations := slices.Clone(p.tolerations)
	if len(tolerations) > 0 && !a.chance(20) {
		edited := &tolerations[a.below(len(tolerations))]
		before := stayOf(*edited)
		if edited.TolerationSeconds = a.seconds(); edited.Effect != corev1.TaintEffectNoExecute || stayOf(*edited) == before {
			return nil
		}
	} else {
		added := a.toleration(oneOf(a.dice, a.style.keys...))
		tolerations = slices.Insert(tolerations, oneOf(a.dice, len(tolerations), 0), added)
	}
	return scenario.SetTolerations{Pod: p.name, Tolerations: tolerations}
}

// createPod takes the first free name, which may be that of a deleted pod.
func (a *author) createPod() scenario.Action {
	for _, name := range podNames {
		if a.world.pod(name) == nil {
			return a.podNamed(name)
		}
	}
	return nil
}

// reuseName replaces a pod at once, or takes the name of one that was evicted.
func (a *author) reuseName() scenario.Action {
	p := a.somePod(func(p *pod) bool { return p.due != never })
	if p == nil {
		return nil
	}
	replacement := a.namesake(p.name)
	if a.chance(35) {
		replacement.Tolerations = p.tolerations
	}
	return replacement
}

// namesake makes a pod under a name that was in use, often on a node that no step taints.
func (a *author) namesake(name string) scenario.CreatePod {
	p := a.podNamed(name)
	if spare := len(a.style.nodes); spare < len(nodeNames) && a.chance(35) {
		p.Node = nodeNames[spare]
	}
	return p
}

func (a *author) bindPod() scenario.Action {
	p := a.somePod(func(p *pod) bool { return p.node == "" })
	if p == nil {
		return nil
	}
	return scenario.BindPod{Pod: p.name, Node: a.liveNode().name}
}

func (a *author) deletePod() scenario.Action {
	p := a.somePod(a.running)
	if p == nil {
		return nil
	}
	return scenario.DeletePod{Pod: p.name}
}

func (a *author) finishPod() scenario.Action {
	p := a.somePod(func(p *pod) bool { return p.node != "" && a.running(p) })
	if p == nil {
		return nil
	}
	return scenario.FinishPod{Pod: p.name, Phase: oneOf(a.dice, corev1.PodSucceeded, corev1.PodFailed)}
}

// deleteNode spares the first node, so that later moves have one to work on.
func (a *author) deleteNode() scenario.Action {
	n := a.liveNode()
	if n.name == a.style.nodes[0] || !n.written {
		return nil
	}
	return scenario.DeleteNode{Node: n.name}
}

func (a *author) restart() scenario.Action {
	if !a.Restarts || a.disturbed() {
		return nil
	}
	if !a.RealTime {
		return scenario.RestartController{Down: oneOf(a.dice, time.Second, Margin, a.style.unit, 3*a.style.unit)}
	}
	// Only scenarios that restart alike can share a wave.
	if slices.ContainsFunc(a.steps, is[scenario.RestartController]) {
		return nil
	}
	return scenario.RestartController{Down: Margin}
}

func (a *author) refuseDeletes() scenario.Action {
	if a.disturbed() {
		return nil
	}
	if !a.RealTime {
		return scenario.APIFault{RefuseDeletes: a.style.unit * oneOf[time.Duration](a.dice, 2, 1, 4, 6)}
	}
	// The wait for a retry comes on top, so a later refusal would hold up its whole wave.
	if a.now > setupGap+Margin {
		return nil
	}
	return scenario.APIFault{RefuseDeletes: 2 * Margin}
}

// disturbed reports whether an outage or a refusal is still on.
func (a *author) disturbed() bool {
	return slices.ContainsFunc(a.world.recoveries, func(end time.Duration) bool { return end >= a.now })
}
