package generate

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// A move returns an action that makes sense now, or nil if it has none.
type move struct {
	weight int
	make   func(*author) scenario.Action
}

var nodeMoves = []move{
	{16, (*author).addTaint},
	{14, (*author).removeTaint},
	{8, (*author).swapTaints},
	{5, (*author).rewriteTaint},
	{18, onPod((*author).editTolerations, (*author).running)},
	{8, (*author).createPod},
	{9, onPod((*author).reuseName, func(_ *author, p *pod) bool { return p.due != never })},
	{10, onPod((*author).bindPod, func(_ *author, p *pod) bool { return p.Node == "" })},
	{5, onPod((*author).deletePod, (*author).running)},
	{2, onPod((*author).finishPod, func(a *author, p *pod) bool { return p.Node != "" && a.running(p) })},
	{2, (*author).deleteNode},
	{8, (*author).restart},
	{6, (*author).refuseDeletes},
}

// onPod makes a move on any one of the pods that it fits.
func onPod(move func(*author, *pod) scenario.Action, fits func(*author, *pod) bool) func(*author) scenario.Action {
	return func(a *author) scenario.Action {
		if pods := slices.DeleteFunc(slices.Clone(a.world.pods), func(p *pod) bool { return !fits(a, p) }); len(pods) > 0 {
			return move(a, oneOf(a.dice, pods...))
		}
		return nil
	}
}

func (a *author) move() {
	// A countdown that outlives its pod shows only if the name comes back.
	if deleted, ok := a.steps[len(a.steps)-1].Action.(scenario.DeletePod); ok && a.chance(70) && a.add(a.namesake(deleted.Pod)) {
		return
	}
	// In real time a wave is made of the scenarios that restart, and each has few moves.
	if a.RealTime && a.Restarts && a.chance(15) {
		if restart := a.restart(); restart != nil && a.add(restart) {
			return
		}
	}
	moves, total := nodeMoves, 0
	switch {
	case a.hasDevices() && (!a.style.bothKinds || a.chance(50)):
		moves = deviceMoves
	case a.style.failures && a.Field:
		moves = fieldFailureMoves
	case a.style.failures:
		moves = failureMoves
	case a.Field && !a.hasDevices():
		moves = fieldMoves
	}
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
	if slices.ContainsFunc(n.Taints, t.SameSlot) {
		return nil
	}
	return scenario.AddTaint{Node: n.Name, Taint: t}
}

func (a *author) removeTaint() scenario.Action {
	n := a.liveNode()
	if len(n.Taints) == 0 {
		return nil
	}
	t := oneOf(a.dice, n.Taints...)
	return scenario.RemoveTaint{Node: n.Name, Key: t.Key, Effect: oneOf(a.dice, "", t.Effect)}
}

// swapTaints keeps some of a node's taints and adds others, in one write.
func (a *author) swapTaints() scenario.Action {
	n := a.liveNode()
	taints := slices.DeleteFunc(slices.Clone(n.Taints), func(scenario.Taint) bool { return a.chance(60) })
	for _, t := range a.taints(a.between(0, 2)) {
		taints = t.Into(taints)
	}
	if len(taints) == 0 {
		if len(n.Taints) == 0 {
			return nil
		}
		taints = nil
	}
	if a.chance(30) {
		slices.Reverse(taints)
	}
	return scenario.SetTaints{Node: n.Name, Taints: taints}
}

// rewriteTaint gives a taint another value or timeAdded, or writes it again as it was.
func (a *author) rewriteTaint() scenario.Action {
	n := a.liveNode()
	if len(n.Taints) == 0 {
		return nil
	}
	t := oneOf(a.dice, n.Taints...)
	t.Value, t.TimeAdded = oneOf(a.dice, a.style.values...), a.stamp()
	return scenario.AddTaint{Node: n.Name, Taint: t}
}

// editTolerations does what the API allows: it changes seconds, or adds a toleration.
func (a *author) editTolerations(p *pod) scenario.Action {
	tolerations := slices.Clone(p.Tolerations)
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
	return scenario.SetTolerations{Pod: p.Name, Tolerations: tolerations}
}

// createPod takes the first free name, which may be that of a deleted pod.
func (a *author) createPod() scenario.Action {
	for _, name := range PodNames {
		if a.world.pod(name) == nil {
			return a.podNamed(name)
		}
	}
	return nil
}

// reuseName replaces a pod at once, or takes the name of one that was evicted.
func (a *author) reuseName(p *pod) scenario.Action {
	replacement := a.namesake(p.Name)
	if a.chance(35) {
		replacement.Tolerations = p.Tolerations
	}
	return replacement
}

// namesake makes a pod under a name that was in use, often on a node that no step taints.
func (a *author) namesake(name string) scenario.CreatePod {
	p := a.podNamed(name)
	if spare := len(a.style.nodes); spare < 3 && a.chance(35) {
		p.Node = NodeNames[spare]
	}
	return p
}

func (a *author) bindPod(p *pod) scenario.Action {
	return scenario.BindPod{Pod: p.Name, Node: a.liveNode().Name}
}

func (*author) deletePod(p *pod) scenario.Action { return scenario.DeletePod{Pod: p.Name} }

func (a *author) finishPod(p *pod) scenario.Action {
	return scenario.FinishPod{Pod: p.Name, Phase: oneOf(a.dice, corev1.PodSucceeded, corev1.PodFailed)}
}

// deleteNode spares the first node, so that later moves have one to work on.
func (a *author) deleteNode() scenario.Action {
	n := a.liveNode()
	if n.Name == a.style.nodes[0] || a.world.taints[n.Name] == nil {
		return nil
	}
	return scenario.DeleteNode{Node: n.Name}
}

func (a *author) restart() scenario.Action {
	if !a.Restarts || a.disturbed() {
		return nil
	}
	if !a.RealTime {
		return scenario.RestartController{Down: oneOf(a.dice, time.Second, Margin, a.style.unit, 3*a.style.unit)}
	}
	// Only scenarios that restart alike can share a wave.
	if len(a.world.Outages) > 0 {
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
	if a.now > SetupGap+Margin {
		return nil
	}
	return scenario.APIFault{RefuseDeletes: 2 * Margin}
}

// disturbed reports whether an outage or a refusal is still on.
func (a *author) disturbed() bool {
	return slices.ContainsFunc(a.world.recoveries, func(end time.Duration) bool { return end >= a.now })
}
