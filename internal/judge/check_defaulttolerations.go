package judge

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// default-tolerations: admission gives a pod finite not-ready and unreachable tolerations, unless it has its own.
//
// It applies to every pod as it was created, except a DaemonSet's. A toleration is the pod's own if it was asked
// for with that key or none, and with the effect NoExecute or none.
// It is core: no profile waives it, and --waive allows all that it finds.
var defaultTolerations = check{
	requirement: oracle.DefaultTolerations,
	examines: func(j *judgement) (findings []Finding, tested bool) {
		for _, p := range j.lives {
			if p.daemonSet {
				continue
			}
			// Where the request was not seen, any toleration may be the pod's own.
			requested := p.Requested
			if seen := j.history.played() && (p.Versions[0].ByStep || p.Workload != ""); !seen && len(requested) == 0 {
				requested = p.Versions[0].Tolerations
			}
			if fault := admissionFault(requested, p.Versions[0].Tolerations); fault != "" {
				findings = append(findings, finding(oracle.DefaultTolerations, p.Label, fault))
			}
			tested = true
		}
		return findings, tested
	},
	foreseen: func(j *judgement) bool {
		return slices.ContainsFunc(j.lives, func(p *life) bool { return !p.daemonSet })
	},
}

// admissionFault says what is wrong with the tolerations that the API stored for a request, or returns "".
func admissionFault(requested, stored []corev1.Toleration) string {
	for _, key := range failureKeys {
		given := slices.IndexFunc(stored, func(t corev1.Toleration) bool {
			return sameMatch(t, failureToleration(key, nil)) &&
				!slices.ContainsFunc(requested, func(asked corev1.Toleration) bool { return sameToleration(asked, t) })
		})
		switch own := hasOwnToleration(requested, key); {
		case own && given >= 0:
			return "admission gave it a toleration of " + key + ", though it has its own"
		case !own && given < 0:
			return "admission gave it no toleration of " + key
		case !own && stored[given].TolerationSeconds == nil:
			return "admission gave it a toleration of " + key + " that never ends"
		}
	}
	return ""
}
