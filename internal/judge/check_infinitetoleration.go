package judge

import (
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// infinite-toleration: a pod that tolerates every taint without limit stays.
var infiniteToleration = check{
	requirement: oracle.InfiniteToleration,
	blames: func(_ *life, v *view) string {
		if len(v.node.taints) == 0 || v.hasDeadline() {
			return ""
		}
		return v.why()
	},
	tested: func(_ *judgement, p *life) bool {
		return p.everSeen(func(v *view) bool { return len(v.node.taints) > 0 && !v.hasDeadline() && p.protected(v.held) })
	},
}
