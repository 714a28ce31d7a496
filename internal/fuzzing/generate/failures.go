package generate

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// noticeTime is more than a stock cluster takes to taint a silent node, or a subject to give up waiting for one.
const noticeTime = time.Minute

var failureKeys = []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable}

var failureMoves = []move{
	{50, (*author).changeHealth},
	{14, (*author).restartManager},
	{10, onPod((*author).editTolerations, (*author).running)},
	{8, (*author).createPod},
	{4, onPod((*author).bindPod, func(_ *author, p *pod) bool { return p.Node == "" })},
	{4, onPod((*author).reuseName, func(_ *author, p *pod) bool { return p.due != never })},
	{4, (*author).addTaint},
	{3, (*author).removeTaint},
	{3, (*author).refuseDeletes},
}

var fieldFailureMoves = slices.Concat(failureMoves, []move{
	{40, (*author).sweepZones},
	{10, (*author).shutDown},
	{5, (*author).declareOutOfService},
	{5, (*author).retireNode},
	{5, (*author).touchNode},
	{4, (*author).createWorkload},
})

func (a *author) styleForFailures() {
	s := &a.style
	s.unit, s.devices = oneOf(a.dice, 4*Margin, 4*Margin, 6*Margin), nil
	s.nodes, s.keys = NodeNames[:oneOf(a.dice, 1, 1, 1, 2)], TaintKeys[:1]
	if s.zones = a.Field && a.chance(8); s.zones {
		s.nodes, s.brief = NodeNames[:a.between(3, len(NodeNames))], true
	}
	// With a restart or a fault on the link, one takes a control plane of its own.
	if a.Field && !a.chance(35) {
		a.Restarts, s.rough = false, false
	}
	if a.RealTime {
		s.unit, s.rough = Margin, false
	}
}

func (a *author) firstFailure() scenario.Action {
	switch {
	case a.style.zones:
		return a.sweepZones()
	case a.Field && a.chance(15):
		return a.shutDown()
	}
	return a.changeHealth()
}

func (a *author) shutDown() scenario.Action {
	if n := a.liveNode(); n.Health.TaintKey() == "" {
		return scenario.ShutdownNode{Node: n.Name}
	}
	return nil
}

// declareOutOfService is what an admin does to free a dead node's pods at once.
func (a *author) declareOutOfService() scenario.Action {
	if n := a.liveNode(); n.Health == scenario.Silent {
		return scenario.AddTaint{Node: n.Name, Taint: scenario.Taint{Key: corev1.TaintNodeOutOfService, Value: "nodeshutdown", Effect: corev1.TaintEffectNoExecute}}
	}
	return nil
}

// changeHealth mostly takes a failed node from one kind of failure to the other. One that is shutting down powers off, or boots.
func (a *author) changeHealth() scenario.Action {
	n := a.liveNode()
	if on := n.Health != scenario.Silent; n.ShuttingDown() && (!on || a.chance(50)) {
		return scenario.BootNode{Node: n.Name, Cancelled: on && a.chance(40)}
	} else if n.ShuttingDown() {
		return scenario.SetNodeReady{Node: n.Name, Health: scenario.Silent}
	}
	health := oneOf(a.dice, scenario.NotReady, scenario.Silent)
	if failed := n.Health.TaintKey() != ""; failed && a.chance(30) {
		health = scenario.Ready
	} else if n.Health == scenario.NotReady {
		health = scenario.Silent
	} else if failed {
		health = scenario.NotReady
	}
	return scenario.SetNodeReady{Node: n.Name, Health: health}
}

// restartManager may take node lifecycle down with the subject, as a failover of kube-controller-manager does.
func (a *author) restartManager() scenario.Action {
	restart, ok := a.restart().(scenario.RestartController)
	if !ok {
		return nil
	}
	restart.NodeLifecycle = a.chance(50)
	return restart
}

// withFailureTolerations may give a pod its own tolerations of a failed node, in place of admission's, and a catch-all.
func (a *author) withFailureTolerations(all []corev1.Toleration) []corev1.Toleration {
	if a.chance(25) {
		return all
	}
	seconds := a.seconds()
	for _, key := range failureKeys {
		if a.chance(35) {
			seconds = a.seconds()
		}
		if !a.chance(10) {
			all = slices.Insert(all, a.below(len(all)+1), tolerateAnyValue(key, seconds))
		}
	}
	if a.chance(20) {
		all = slices.Insert(all, oneOf(a.dice, len(all), len(all), 0), tolerateAnyValue("", oneOf(a.dice, nil, new(int64(86400)), a.seconds())))
	}
	return all
}

// reckonFailure is [world.reckon] for the taint that node lifecycle will give the pod's node.
func (w *world) reckonFailure(p *pod, recount time.Duration) time.Duration {
	t := scenario.Taint{Key: w.Node(p.Node).Health.TaintKey(), Effect: corev1.TaintEffectNoExecute}
	if t.Key == "" {
		return never
	}
	admitted := corev1.Toleration{Key: t.Key, Operator: corev1.TolerationOpExists, TolerationSeconds: new(scenario.Stock().NotReadySeconds)}
	tolerations := p.Tolerations
	if !slices.ContainsFunc(tolerations, func(own corev1.Toleration) bool {
		return (own.Key == t.Key || own.Key == "") && (own.Effect == t.Effect || own.Effect == "")
	}) {
		tolerations = []corev1.Toleration{admitted}
	}
	start := max(w.reported[p.Node], p.Bound)
	if w.Node(p.Node).Health == scenario.Silent {
		start = max(w.reported[p.Node]+scenario.Stock().GracePeriod, p.Bound)
	}
	return w.tolerated(t, tolerations, start, start, recount)
}
