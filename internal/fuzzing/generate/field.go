package generate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// This file gives scenarios the words and numbers of real clusters, since a subject may treat those specially.

const day = 24 * time.Hour

// A scenario takes neighbours from these lists, so look-alikes stand side by side.
var (
	fieldKeys = []string{
		corev1.TaintNodeOutOfService, "node.cloudprovider.kubernetes.io/shutdown", "node.cloudprovider.kubernetes.io/uninitialized",
		"karpenter.sh/disrupted", "karpenter.sh/unregistered", "ToBeDeletedByClusterAutoscaler", "CriticalAddonsOnly",
		"node-role.kubernetes.io/control-plane", "node.cilium.io/agent-not-ready", "ebs.csi.aws.com/agent-not-ready",
		"aws-node-termination-handler/spot-itn", "cloud.google.com/impending-node-termination", "kubernetes.azure.com/scalesetpriority",
		"nvidia.com/gpu", "amd.com/gpu", "dedicated", "Dedicated", longKey + "1", longKey + "2", corev1.TaintNodeNetworkUnavailable,
	}
	fieldValues = []string{"nodeshutdown", "", "true", "True", "spot", "1735689600", "team_a.batch-1", "team_a.batch-10"}
	longKey     = "maintenance.platform.infrastructure.example.com/" + strings.Repeat("window-", 8)
)

// A pace is a unit of time, and the tolerations that people write at that scale.
type pace struct {
	unit    time.Duration
	seconds []int64
}

var (
	minutes = pace{time.Minute, []int64{300, 300, 30, 60, 90, 120, 180, 600, 900, 3600, 30 * 86400}}
	hours   = pace{15 * time.Minute, []int64{3600, 3600, 300, 900, 1800, 5400, 6000, 7200, 14400, 86400, 365 * 86400}}
	days    = pace{9 * time.Hour, []int64{86400, 86400, 3600, 43200, 2 * 86400, 3 * 86400, 7 * 86400, 30 * 86400}}
)

// fieldMoves come on top of nodeMoves.
var fieldMoves = slices.Concat(nodeMoves, []move{{8, (*author).touchNode}, {4, (*author).retireNode}})

func neighbours(d dice, words []string, count int) []string {
	first := d.below(len(words))
	return slices.Concat(words, words)[first : first+count]
}

// takeToTheField may change the style to one of a real cluster.
func (a *author) takeToTheField() {
	s := &a.style
	if !a.chance(45) {
		return
	}
	s.keys = neighbours(a.dice, fieldKeys, len(s.keys))
	// Node lifecycle would take a NoSchedule taint with this key off.
	s.otherEffects = s.otherEffects && !slices.Contains(s.keys, corev1.TaintNodeNetworkUnavailable)
	if s.values[0] != numericValues[0] {
		s.values = neighbours(a.dice, fieldValues, len(s.values))
	}
	if a.RealTime {
		return
	}
	if s.clutter = a.chance(8); s.failures {
		s.seconds = minutes.seconds
		return
	}
	pace := oneOf(a.dice, minutes, minutes, hours)
	if a.permille() < 12 {
		// A restart would end the uptime, and a fault on the link takes a wave as long as this to itself.
		pace, a.Restarts, s.rough, s.brief = days, false, false, true
	}
	s.unit, s.seconds = pace.unit, pace.seconds
}

// clutterNode gives a node the standing taints of a special pool, none of which evicts.
func (a *author) clutterNode() scenario.Action {
	taints := make([]scenario.Taint, a.between(3, 12))
	for i := range taints {
		taints[i] = scenario.Taint{Key: fmt.Sprint("pool.example.com/feature-", i), Effect: oneOf(a.dice, otherEffects...)}
	}
	return scenario.SetTaints{Node: a.style.nodes[0], Taints: taints}
}

// clutter is what charts and webhooks put before a pod's own tolerations. None of it matches a taint that evicts.
func (a *author) clutter() []corev1.Toleration {
	all := make([]corev1.Toleration, a.between(4, 24))
	for i := range all {
		all[i] = corev1.Toleration{Key: fmt.Sprint("pool.example.com/feature-", i), Operator: corev1.TolerationOpExists}
		if all[i].Effect = oneOf(a.dice, corev1.TaintEffectNoSchedule, "", corev1.TaintEffectNoExecute); all[i].Effect == corev1.TaintEffectNoExecute {
			all[i].TolerationSeconds = a.seconds()
		}
	}
	return all
}

// touchNode is an update that moves no deadline, as a real Node gets all day.
func (a *author) touchNode() scenario.Action {
	if a.chance(50) {
		return scenario.SetNode{Node: a.liveNode().Name, Shape: oneOf(a.dice, nodeShapes...)}
	}
	checked := map[string]string{"example.com/last-checked": a.now.String()}
	return scenario.SetNode{Node: a.liveNode().Name, Shape: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: checked}}}
}

// retireNode deletes any node, even the last, which [author.comeBack] then makes again.
func (a *author) retireNode() scenario.Action { return scenario.DeleteNode{Node: a.liveNode().Name} }

// comeBack may register a node under the name that was just deleted. It reports whether it did.
func (a *author) comeBack() bool {
	deleted, ok := a.steps[len(a.steps)-1].Action.(scenario.DeleteNode)
	return ok && a.Field && (deleted.Node == a.style.nodes[0] || a.chance(60)) && a.add(scenario.CreateNode(deleted))
}
