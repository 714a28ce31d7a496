package judge

import (
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// infinite-toleration: a pod stays if, for each NoExecute taint that reaches it, it has a toleration with no tolerationSeconds.
//
// It is blamed if such a pod is evicted, unless that was at a deadline which it had earlier: that is cancellation.
// It is core: no profile waives it, and --waive allows all that it finds.
var infiniteToleration = check{
	requirement: oracle.InfiniteToleration,
	blames: func(_ *life, v *view) string {
		if len(v.node.taints) == 0 || v.hasDeadline() {
			return ""
		}
		return v.why()
	},
	// The pod had to stay beside such taints for a noticeable time.
	tested: func(_ *judgement, p *life) bool {
		return p.everSeen(func(v *view) bool { return len(v.node.taints) > 0 && !v.hasDeadline() && p.protected(v.held) })
	},
}
