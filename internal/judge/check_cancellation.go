package judge

import (
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// cancellation: the eviction is off once no countdown is left, because the taint went or the toleration lost its limit.
//
// It applies to a pod that had a deadline and lost it, and is blamed if the pod still went at that deadline.
// It is core: no profile waives it, and --waive allows all that it finds.
var cancellation = check{
	requirement: oracle.Cancellation,
	blames: func(p *life, v *view) string {
		if !p.metCancelledDeadline() {
			return ""
		}
		return p.cancellationStory(v)
	},
	// The pod had to be there when a cancelled countdown would have run out.
	tested: func(_ *judgement, p *life) bool {
		return p.everSeen(func(v *view) bool {
			due := v.due()
			return v.hasDeadline() && !v.held.empty() && due > v.held.To &&
				p.protected(Interval{due, after(due, noticeable)}) && !viewAt(p.views, due).hasDeadline()
		})
	},
}

// metCancelledDeadline reports whether the eviction came at a deadline that the pod once had.
func (p *life) metCancelledDeadline() bool {
	at, _ := p.eviction()
	for i, held := range p.allowance(waiveAll).held {
		if len(held.windows) > 0 && p.uncancelled(&p.views[i], held).overlaps(at) {
			return true
		}
	}
	return false
}
