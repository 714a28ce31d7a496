package judge

import (
	"cmp"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// taint-change: adding, removing or swapping one of several taints moves the deadline to the one that the taints now give.
//
// It applies if the taints change while the pod has a countdown. The waiver lets a subject keep the deadline that it had,
// or count afresh from the change. It excuses no eviction once no countdown is left, and no delay for an untolerated taint.
var taintChange = deviation{
	waiver:  setOf(oracle.TaintChange),
	applies: func(p *life) bool { return p.taintedViews() > 1 },
	holds: keepingDeadlinesOver(func(before, now *view, had choices) bool {
		return retainted(before, now) && len(had.windows) > 0
	}),
	// A swap of not-ready for unreachable is a matter for flapping-node.
	leftOpen: graceTest(tookOver).ever,
	story: func(p *life, v *view) string {
		return cmp.Or(p.lastMove(v, retainted).node.story, v.why())
	},
}
