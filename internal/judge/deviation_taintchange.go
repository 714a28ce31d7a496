package judge

import (
	"cmp"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// taint-change: adding, removing or swapping one of several taints moves the deadline. The waiver lets
// a subject whose countdown was running keep that deadline, or count afresh from the change.
var taintChange = deviation{
	waiver:  setOf(oracle.TaintChange),
	applies: func(p *life) bool { return p.taintedViews() > 1 },
	holds: keepingDeadlinesOver(func(before, now *view, had choices) bool {
		return retainted(before, now) && len(had.windows) > 0
	}),
	leftOpen: graceTest(tookOver).ever,
	story: func(p *life, v *view) string {
		return cmp.Or(p.lastMove(v, retainted).node.story, v.why())
	},
}
