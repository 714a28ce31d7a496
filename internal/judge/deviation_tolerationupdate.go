package judge

import (
	"cmp"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// toleration-update: editing a pod's tolerations moves its deadline to the one that they now give, from the same start.
// If the edit puts a limit on a toleration that had none, the limit may also count from the edit.
//
// It applies if the pod is edited beside a NoExecute taint. The waiver lets a subject keep the deadline that it had,
// or count afresh from the edit. It excuses no eviction once no countdown is left, and no delay for an untolerated taint.
var tolerationUpdate = deviation{
	waiver:   setOf(oracle.TolerationUpdate),
	applies:  func(p *life) bool { return p.taintedViews() > 1 },
	holds:    keepingDeadlinesOver(func(before, now *view, _ choices) bool { return edited(before, now) }),
	leftOpen: func(p *life) bool { return p.everSeen(func(v *view) bool { return len(v.pod.limitings) > 0 }) },
	story: func(p *life, v *view) string {
		return cmp.Or(p.lastMove(v, edited).pod.story, v.why())
	},
}
