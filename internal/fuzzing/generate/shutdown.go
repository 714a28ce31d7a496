package generate

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// shutdownScenario shuts a node down under a Deployment, and brings it back.
func shutdownScenario(d dice) scenario.Scenario {
	exists := corev1.TolerationOpExists
	deployment := scenario.CreateDeployment{
		Name:     PodNames[0],
		Replicas: int32(d.between(1, 2)),
		Nodes:    NodeNames[:d.between(1, 2)],
		Tolerations: oneOf(d,
			[]corev1.Toleration{{Operator: exists, Effect: corev1.TaintEffectNoSchedule}},
			[]corev1.Toleration{{Operator: exists}},
			[]corev1.Toleration{{Key: corev1.TaintNodeNotReady, Operator: exists}},
			nil,
		),
	}
	node := oneOf(d, deployment.Nodes...)
	boot := Margin * time.Duration(d.between(3, 4))
	s := scenario.Scenario{
		Name: "generated",
		Steps: []scenario.Step{
			{At: 0, Action: deployment},
			{At: Margin, Action: scenario.ShutdownNode{Node: node}},
			{At: boot, Action: scenario.BootNode{Node: node, Cancelled: d.chance(30)}},
		},
		Until: boot + Margin + Coda,
	}
	Settle(&s, never)
	return s
}
