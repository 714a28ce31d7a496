package judge

import (
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// toleration-seconds: a finite toleration keeps the pod that long, and no longer. The seconds count from the taint's
// start, or on a node from the pod's binding if that is later. If several finite tolerations match, any time from
// the shortest to the longest is right. Of several taints, the earliest deadline decides.
//
// It applies to a pod under such a countdown, and is blamed if the pod went before the deadline, or stayed more
// than the slack past it, and no extended requirement's waiver would explain that.
// It is core: no profile waives it, and --waive allows all that it finds.
var tolerationSeconds = check{
	requirement: oracle.TolerationSeconds,
	blames: func(_ *life, v *view) string {
		if !v.hasDeadline() || v.untolerated() {
			return ""
		}
		return v.why()
	},
	// A countdown that ran out tests it only if the pod then had to go. One that was cut short tests the keeping.
	tested: func(_ *judgement, p *life) bool {
		if p.forced() && !p.viewWhenOverdue().untolerated() {
			return true
		}
		ranOut := func(v *view) bool {
			return v.hasDeadline() && after(v.due(), noticeable) < min(v.held.To, p.watchedUntil(p.timing.end))
		}
		return (p.forced() || !p.everSeen(ranOut)) && p.everSeen(func(v *view) bool { return v.hasDeadline() && p.protected(v.held) })
	},
}
