package judge

import (
	"slices"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// daemonset-tolerations: a DaemonSet makes its pods, and gives them infinite not-ready and unreachable tolerations.
// It is core: no profile waives it, and --waive allows all that it finds.
var daemonSetTolerations = check{
	requirement: oracle.DaemonSetTolerations,
	examines: func(j *judgement) (findings []Finding, tested bool) {
		for _, p := range j.lives {
			if tested = tested || p.daemonSet; p.daemonSet && daemonSetTolerationsFault(p.Pod) != "" {
				findings = append(findings, finding(oracle.DaemonSetTolerations, p.Label, daemonSetTolerationsFault(p.Pod)))
			}
		}
		for _, workload := range j.history.Workloads {
			if !j.history.madeNoPod(workload) {
				continue
			}
			if fault := j.stayedDown(workload, comeback{patient: true}); fault != "" {
				findings = append(findings, finding(oracle.DaemonSetTolerations, workload.Name, fault))
			}
		}
		return findings, tested
	},
	foreseen: func(j *judgement) bool {
		return slices.ContainsFunc(j.lives, func(p *life) bool { return p.daemonSet })
	},
}

func (h History) madeNoPod(workload Workload) bool {
	return workload.DaemonSet && len(h.podsOf(workload)) == 0
}

// daemonSetTolerationsFault says what is wrong with the tolerations that a DaemonSet gave its pod.
func daemonSetTolerationsFault(pod Pod) string {
	for _, key := range failureKeys {
		found := false
		for _, toleration := range pod.Versions[0].Tolerations {
			if !sameMatch(toleration, failureToleration(key, nil)) {
				continue
			}
			if toleration.TolerationSeconds != nil {
				return "it tolerates " + key + " for " + secondsOf(toleration) + "s, which its DaemonSet should have made infinite"
			}
			found = true
		}
		if !found {
			return "its DaemonSet gave it no infinite toleration of " + key
		}
	}
	return ""
}
