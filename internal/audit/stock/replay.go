package stock

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/pkg/scenario"
)

// Play returns when Kubernetes evicts each pod of a scenario, by its label, if
// nothing happens after the last step. A pod that it keeps is [Unarmed]. The
// result is nil if the scenario has a step that the model does not know.
func Play(s scenario.Scenario) map[string]Span {
	if slices.ContainsFunc(s.Steps, func(step scenario.Step) bool { return !modelled(step.Action) }) {
		return nil
	}
	evictions := play(s, func(delay Span) time.Duration { return delay.From })
	for pod, slow := range play(s, func(delay Span) time.Duration { return delay.To }) {
		evictions[pod] = evictions[pod].Or(slow)
	}
	return evictions
}

func modelled(action scenario.Action) bool {
	switch a := action.(type) {
	case scenario.AddTaint:
		// Node lifecycle lifts a failure taint that it did not set, in its own time.
		return !slices.Contains(FailureKeys, a.Taint.Key)
	case scenario.CreatePod, scenario.BindPod, scenario.DeletePod, scenario.FinishPod, scenario.SetTolerations,
		scenario.RemoveTaint, scenario.SetTaints, scenario.DeleteNode, scenario.SetNodeReady, scenario.ShutdownNode, scenario.BootNode,
		scenario.CreateDeployment, scenario.CreateDaemonSet, scenario.RestartController, scenario.APIFault, scenario.SetNode:
		return true
	default:
		return false
	}
}

// replay is Kubernetes' controllers, following a scenario's state.
type replay struct {
	scenario.State
	// pick chooses how long node lifecycle takes.
	pick   func(Span) time.Duration
	timers map[*scenario.PodState]Span
	// later is what the controllers have yet to do, in order of time.
	later []task
	// reports counts the changes of each node's health, and settled those that its taints have followed.
	reports, settled map[*scenario.NodeState]int
	// seen has each node's NoExecute taints as they last were.
	seen map[*scenario.NodeState][]corev1.Taint
	down bool
}

type task struct {
	at time.Duration
	do func()
}

func play(s scenario.Scenario, pick func(Span) time.Duration) map[string]Span {
	r := &replay{
		pick: pick, timers: map[*scenario.PodState]Span{}, seen: map[*scenario.NodeState][]corev1.Taint{},
		reports: map[*scenario.NodeState]int{}, settled: map[*scenario.NodeState]int{},
	}
	for _, step := range s.Steps {
		r.catchUp(step.At)
		outages := len(r.Outages)
		change := r.Apply(step)
		if len(r.Outages) > outages {
			r.restart(r.Outages[outages].To)
		}
		if change.Node != nil {
			r.nodeChanged(change.Node, change.Reported)
		}
		for _, pod := range change.Pods {
			if _, known := r.timers[pod]; !known {
				r.admit(pod)
			}
			r.see(pod)
		}
	}
	r.catchUp(Never)
	evictions := map[string]Span{}
	for _, pod := range r.Pods {
		evictions[scenario.PodLabel(pod.Name, pod.Generation)] = r.timer(pod)
	}
	return evictions
}

func (r *replay) catchUp(until time.Duration) {
	for len(r.later) > 0 && r.later[0].at <= until {
		next := r.later[0]
		r.later, r.Now = r.later[1:], next.at
		next.do()
	}
	r.Now = until
}

func (r *replay) schedule(at time.Duration, do func()) {
	i := slices.IndexFunc(r.later, func(t task) bool { return t.at > at })
	if i < 0 {
		i = len(r.later)
	}
	r.later = slices.Insert(r.later, i, task{at, do})
}

// timer forgets an eviction that the API has refused: Kubernetes gives up at once.
func (r *replay) timer(pod *scenario.PodState) Span {
	due := r.timers[pod]
	if due.To <= r.Now && slices.ContainsFunc(r.Refusals, func(refusal scenario.Span) bool { return refusal.From <= due.To && due.To < refusal.To }) {
		return Unarmed
	}
	return due
}

func (r *replay) see(pod *scenario.PodState) {
	grace := Forever
	if !r.down && !pod.Deleted() && pod.Node != "" {
		grace = GraceOf(pod.Tolerations, taintsOf(r.Node(pod.Node))...)
	}
	if pod.Workload != nil && pod.Workload.DaemonSet && pod.Phase == corev1.PodFailed { // its own controller deletes it
		grace = Untolerated
	}
	r.timers[pod] = r.timer(pod).Seeing(At(r.Now), grace)
}

// restart loses every timer, and sets each afresh when the controller is back.
func (r *replay) restart(back time.Duration) {
	seeAll := func(down bool) {
		r.down = down
		for _, pod := range r.Pods {
			r.see(pod)
		}
	}
	seeAll(true)
	r.schedule(back, func() { seeAll(false) })
}

// admit also binds a workload's first pod, to the first of its nodes that takes it.
func (r *replay) admit(pod *scenario.PodState) {
	r.timers[pod] = Unarmed
	w := pod.Workload
	if w != nil && w.DaemonSet {
		pod.Tolerations = ForDaemon(pod.Tolerations)
	}
	if pod.Tolerations = UsualDefaults.Admit(pod.Tolerations); w == nil {
		return
	}
	for _, name := range w.Nodes {
		taints := taintsOf(r.Node(name))
		if key := r.Node(name).Health.TaintKey(); key != "" {
			taints = append(taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
		}
		if _, barred := Obstacle(pod.Tolerations, taints); !barred || w.SetNodeName {
			r.Bind(pod, r.Node(name))
			return
		}
	}
}

// nodeChanged has node lifecycle bring the node's failure taint into line with its health, a while later.
func (r *replay) nodeChanged(node *scenario.NodeState, reported bool) {
	r.seePodsOn(node)
	key, delay := node.Health.TaintKey(), NotReadyDelay
	if reported {
		r.reports[node]++
	}
	if reported && key == corev1.TaintNodeUnreachable {
		delay = SilentDelay
	}
	// Any other write may have removed the taint of a node that is still down.
	if !reported && (key == "" || r.settled[node] != r.reports[node]) {
		return
	}
	report := r.reports[node]
	r.schedule(r.Now+r.pick(delay), func() {
		if r.reports[node] != report {
			return
		}
		r.settled[node] = report
		node.Taints = slices.DeleteFunc(node.Taints, func(t scenario.Taint) bool { return slices.Contains(FailureKeys, t.Key) })
		if key != "" {
			node.Taints = append(node.Taints, scenario.Taint{Key: key, Effect: corev1.TaintEffectNoExecute})
		}
		r.seePodsOn(node)
	})
}

// seePodsOn does nothing unless the node's NoExecute taints have changed, as the controller does.
func (r *replay) seePodsOn(node *scenario.NodeState) {
	taints := slices.DeleteFunc(taintsOf(node), func(t corev1.Taint) bool { return t.Effect != corev1.TaintEffectNoExecute })
	if slices.Equal(taints, r.seen[node]) {
		return
	}
	r.seen[node] = taints
	for _, pod := range r.Pods {
		if pod.Node == node.Name {
			r.see(pod)
		}
	}
}

func taintsOf(node *scenario.NodeState) []corev1.Taint {
	taints := make([]corev1.Taint, len(node.Taints))
	for i, t := range node.Taints {
		taints[i] = corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect}
	}
	return taints
}
