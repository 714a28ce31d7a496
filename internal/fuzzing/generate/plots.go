package generate

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// fullNode is the most pods that a kubelet takes by default.
const fullNode = 110

// opening returns how the scenario begins. A plot is an opening that moves chosen at random would hardly ever make.
func (a *author) opening() func() {
	if !a.Field || a.hasDevices() {
		return a.open
	}
	// The dear ones are rare: a full node costs forty ordinary scenarios, and a loop more.
	switch roll := a.permille(); {
	case roll < 3:
		return a.shutDownUnderAWorkload
	case a.style.failures && !a.style.zones && !a.RealTime && roll < 80:
		return a.recoverAtTheLastMoment
	case a.RealTime || a.style.failures:
		return a.open
	case roll < 8:
		return a.fillNode
	case roll < 33 && a.Rough:
		return a.chain
	case roll < 48 && a.Rough:
		return a.reuseAcrossARelist
	}
	return a.open
}

// after adds a step that long after the last.
func (a *author) after(gap time.Duration, action scenario.Action) {
	a.now += gap
	a.add(action)
}

// shutDownUnderAWorkload gives the workload tolerations that let a scheduler go on feeding the node, which is kept short.
func (a *author) shutDownUnderAWorkload() {
	a.style.failures, a.style.ended = true, true
	exists, nodes := corev1.TolerationOpExists, NodeNames[:a.between(1, 2)]
	a.add(a.workloadOn(nodes, oneOf(a.dice,
		[]corev1.Toleration{{Operator: exists, Effect: corev1.TaintEffectNoSchedule}},
		[]corev1.Toleration{{Operator: exists}},
		[]corev1.Toleration{{Key: corev1.TaintNodeNotReady, Operator: exists}},
	)))
	a.after(Margin, scenario.ShutdownNode{Node: nodes[0]})
	a.after(Margin*time.Duration(a.between(1, 2)), scenario.BootNode{Node: nodes[0], Cancelled: a.chance(30)})
}

// fillNode taints a node that is full of the replicas of one or two templates.
func (a *author) fillNode() {
	a.style.brief, a.style.clutter, a.style.unit = true, false, min(a.style.unit, hours.unit)
	templates := [][]corev1.Toleration{a.tolerations(), a.tolerations()}[:a.between(1, 2)]
	for i := range fullNode {
		a.add(scenario.CreatePod{Name: fmt.Sprint(PodNames[i%len(templates)], "-", i), Node: NodeNames[0], Tolerations: templates[i%len(templates)]})
	}
	a.after(SetupGap, taintFirstNode(a.style.keys[0]))
}

// chain has one pod's countdown fire into a fault, be cancelled, and be armed again. It may then be cancelled once more.
func (a *author) chain() {
	a.style.brief, a.style.keys, a.style.unit = true, TaintKeys[:2], Margin
	node, first, second := NodeNames[0], TaintKeys[1], TaintKeys[0]

	// A subject may give up after so many tries, or keep trying for longer than the fault lasts.
	fault, fuse := Margin*oneOf[time.Duration](a.dice, 6, 14, 14, 24), oneOf(a.dice, 0, Margin)
	pod := scenario.CreatePod{Name: PodNames[0], Node: node, Tolerations: []corev1.Toleration{tolerate(second, fault+oneOf(a.dice, Margin, Margin, -4*Margin))}}
	if fuse > 0 {
		pod.Tolerations = append(pod.Tolerations, tolerate(first, fuse))
	}
	a.add(pod)
	if kind := oneOf(a.dice, scenario.Throttle, scenario.Throttle, scenario.Delay, scenario.ServerError, ""); kind == "" {
		a.after(SetupGap, scenario.APIFault{RefuseDeletes: fault})
	} else {
		a.after(SetupGap, scenario.WriteFault{Fault: kind, For: fault, DeletesOnly: a.chance(50)})
	}
	a.after(Margin, taintFirstNode(first))
	a.after(fuse+Margin, scenario.RemoveTaint{Node: node, Key: first})
	if a.after(Margin, taintFirstNode(second)); a.chance(70) {
		a.after(SetupGap+fault+Margin-a.now, scenario.RemoveTaint{Node: node, Key: second})
	}
}

// recoverAtTheLastMoment has a node report just before its pod is due, or while node lifecycle is away, so that its taint outlasts its failure.
func (a *author) recoverAtTheLastMoment() {
	a.style.brief = true
	node, stay := NodeNames[0], 2*a.style.unit
	pod := func(name string, stay time.Duration) scenario.Action {
		return scenario.CreatePod{Name: name, Node: node, Tolerations: []corev1.Toleration{tolerate(corev1.TaintNodeNotReady, stay)}}
	}
	a.add(pod(PodNames[0], stay))
	a.after(Margin, scenario.SetNodeReady{Node: node, Health: scenario.NotReady})
	if !a.Restarts {
		a.after(stay+time.Duration(a.below(4))*time.Second, scenario.SetNodeReady{Node: node, Health: scenario.Ready})
		return
	}
	a.after(a.style.unit, scenario.RestartController{Down: 2 * a.style.unit, NodeLifecycle: true})
	a.after(Margin, scenario.SetNodeReady{Node: node, Health: scenario.Ready})
	a.after(Margin, pod(PodNames[1], oneOf(a.dice, 0, 0, Margin)))
}

func tolerateAnyValue(key string, seconds *int64) corev1.Toleration {
	return corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: seconds}
}

func tolerate(key string, stay time.Duration) corev1.Toleration {
	return tolerateAnyValue(key, new(int64(stay/time.Second)))
}

func taintFirstNode(key string) scenario.Action {
	return scenario.AddTaint{Node: NodeNames[0], Taint: scenario.Taint{Key: key, Effect: corev1.TaintEffectNoExecute}}
}

// reuseAcrossARelist has a pod go unseen, in mid-countdown, and another take its name before the old deadline.
func (a *author) reuseAcrossARelist() {
	a.style.brief = true
	key, unit := a.style.keys[0], min(a.style.unit, hours.unit)
	a.add(scenario.CreatePod{Name: PodNames[0], Node: NodeNames[0], Tolerations: []corev1.Toleration{tolerate(key, 12*unit)}})
	a.after(SetupGap, taintFirstNode(key))
	a.after(unit, scenario.WatchFault{Of: oneOf(a.dice, scenario.WatchedPods, ""), Hold: 3 * unit, Then: scenario.WatchExpires})
	a.after(unit, scenario.DeletePod{Pod: PodNames[0]})
	a.after(oneOf(a.dice, 6*unit, 6*unit, unit), scenario.CreatePod{
		Name: PodNames[0], Node: oneOf(a.dice, NodeNames[1], NodeNames[0]), Tolerations: []corev1.Toleration{tolerate(key, 12*unit)},
	})
}
