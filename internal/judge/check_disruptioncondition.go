package judge

import (
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// disruption-condition: an evicted pod already carries the condition DisruptionTarget when its deletion begins.
//
// It applies from Kubernetes 1.26, to each pod that the scenario did not delete itself. A pod that
// something else may have removed, such as its DaemonSet or the garbage collector, may go without it.
// It is core: no profile waives it, and --waive allows all that it finds.
var disruptionCondition = check{
	requirement: oracle.DisruptionCondition,
	examines: func(j *judgement) (findings []Finding, tested bool) {
		for _, p := range j.lives {
			removal, removed := p.removal()
			switch {
			case !j.history.Conditions.DisruptionCondition || !removed || removal.ByStep:
			case removal.DisruptionTarget:
				tested = true
			case !p.excused(mayGoUnmarked, nil).overlaps(removal.At):
				if tested = true; p.unwarranted {
					continue // A pod that should not have gone at all needed no announcement.
				}
				f := finding(oracle.DisruptionCondition, p.Label, "evicted at "+clock(removal.At.To)+" without the DisruptionTarget condition")
				f.Kind, f.EvictedAt = Unmarked, new(InSeconds(removal.At.To))
				findings = append(findings, f)
			}
		}
		return findings, tested
	},
	foreseen: (*judgement).awaitsAnEviction,
}
