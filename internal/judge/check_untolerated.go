package judge

import (
	"fmt"
	"slices"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// untolerated: a pod that does not tolerate a NoExecute taint goes at once, which is within the slack.
//
// It applies to a bound pod with such a taint on its node or on one of its devices, and is blamed if the pod stayed longer.
// It is core: no profile waives it, and --waive allows all that it finds.
var untolerated = check{
	requirement: oracle.Untolerated,
	blames: func(_ *life, v *view) string {
		if !v.untolerated() {
			return ""
		}
		return v.why()
	},
	// The harness learns that a subject is at work by giving it such a pod, a canary, to evict.
	examines: func(j *judgement) ([]Finding, bool) {
		if story := j.idleness(); story != "" {
			return []Finding{finding(oracle.Untolerated, "", story)}, true
		}
		return nil, false
	},
	echoes: func(j *judgement, _ *life, f Finding) bool { return f.Kind == Late && j.idleness() != "" },
	tested: func(_ *judgement, p *life) bool { return p.forced() && p.viewWhenOverdue().untolerated() },
}

// idleness tells of a subject that was alive and let a canary stay, if it did.
func (j *judgement) idleness() string {
	i := slices.IndexFunc(j.history.Outages, func(o Outage) bool { return o.CanaryIgnored })
	if i < 0 {
		return ""
	}
	outage := j.history.Outages[i]
	return fmt.Sprintf("the subject was alive, but in %s it evicted no canary pod that did not tolerate its node's taint", clock(outage.Ready-outage.Started))
}
