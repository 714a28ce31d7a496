package mutants

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// matchingMutants are wrong about which taints count, or which tolerations match.
var matchingMutants = []Mutant{
	{
		Name: "evicts-on-no-schedule", Blame: blame{oracle.NoCollateral}, Also: tooSoon,
		fault: evictsOn(corev1.TaintEffectNoSchedule),
	},
	{
		Name: "evicts-on-prefer-no-schedule", Blame: blame{oracle.NoCollateral}, Also: tooSoon,
		fault: evictsOn(corev1.TaintEffectPreferNoSchedule),
	},
	{
		Name: "ignores-the-node-name", Blame: blame{oracle.NoCollateral}, Also: tooSoon, Ambiguous: true,
		fault: func(s *seams) {
			s.taintsOn = func(nodes map[string][]taint, _ string) []taint {
				var all []taint
				for _, taints := range nodes {
					all = append(all, taints...)
				}
				return all
			}
		},
	},
	{
		Name: "ignores-the-value", Blame: blame{oracle.Untolerated}, Also: tooLate,
		fault: misreads(func(toleration *corev1.Toleration, t corev1.Taint) { toleration.Value = t.Value }),
	},
	{
		Name: "ignores-the-toleration-effect", Blame: blame{oracle.Untolerated}, Also: tooLate,
		fault: misreads(func(toleration *corev1.Toleration, _ corev1.Taint) { toleration.Effect = "" }),
	},
	{
		Name: "matches-keys-by-prefix", Blame: blame{oracle.Untolerated}, Also: tooLate,
		fault: misreads(func(toleration *corev1.Toleration, t corev1.Taint) {
			if strings.HasPrefix(t.Key, toleration.Key) {
				toleration.Key = t.Key
			}
		}),
	},
	{
		Name: "empty-operator-means-exists", Blame: blame{oracle.Untolerated}, Also: tooLate,
		fault: misreads(func(toleration *corev1.Toleration, _ corev1.Taint) {
			if toleration.Operator == "" {
				toleration.Operator = corev1.TolerationOpExists
			}
		}),
	},
	{
		Name: "exists-compares-the-value", Blame: blame{oracle.TolerationSeconds, oracle.InfiniteToleration}, Also: tooSoon,
		fault: misreads(func(toleration *corev1.Toleration, _ corev1.Taint) { toleration.Operator = corev1.TolerationOpEqual }),
	},
	{
		Name: "empty-key-matches-nothing", Blame: blame{oracle.TolerationSeconds, oracle.InfiniteToleration}, Also: tooSoon,
		fault: func(s *seams) {
			s.matches = func(toleration corev1.Toleration, t corev1.Taint) bool {
				return toleration.Key != "" && matches(toleration, t)
			}
		},
	},
	{
		Name: "empty-effect-matches-nothing", Blame: blame{oracle.InfiniteToleration}, Also: tooSoon,
		fault: func(s *seams) {
			s.matches = func(toleration corev1.Toleration, t corev1.Taint) bool {
				return toleration.Effect != "" && matches(toleration, t)
			}
		},
	},
}

func evictsOn(effect corev1.TaintEffect) func(*seams) {
	return func(s *seams) {
		s.evicts = func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectNoExecute || t.Effect == effect }
	}
}

// misreads matches a toleration as if it had been changed.
func misreads(change func(*corev1.Toleration, corev1.Taint)) func(*seams) {
	return func(s *seams) {
		s.matches = func(toleration corev1.Toleration, t corev1.Taint) bool {
			change(&toleration, t)
			return matches(toleration, t)
		}
	}
}
