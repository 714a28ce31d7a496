package judge

import (
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// stale-view: a pod is not deleted on the strength of a cache that a fresh read would have corrected.
//
// It applies if a fault kept changes from the subject: a watch was held up or broken, or a write was kept waiting.
// The waiver lets a subject act on each state of the pod and its node until it could have heard of the next.
var staleView = deviation{
	waiver:  setOf(oracle.StaleView),
	applies: func(p *life) bool { return p.stale != nil },
	brings:  func(p *life) requirementSet { return p.stale.deviations },
	adds: func(p *life, others requirementSet) allowance {
		a, stale := *p.allowance(others), p.stale.allowance(others)
		a.may, a.overdue = merged(slices.Concat(a.may, stale.may)), max(a.overdue, stale.overdue)
		return a
	},
	story: func(p *life, v *view) string {
		return p.stale.cancellationStory(v) + "; a fresh read would have shown that"
	},
}

// behind returns the pod as such a subject sees it, or nil if the link kept nothing from it.
func (p *life) behind(h holders) *life {
	if len(p.timing.link.hidden) == 0 {
		return nil
	}
	twin := *p
	twin.timing.trusting = true
	twin.views = viewsOf(podStates(p.Pod, p.timing), h, twin.timing)
	if p.namesake != nil {
		twin.namesake = p.namesake.stale
	}
	twin.deviations = twin.bearing()
	return &twin
}

// believedUntil is how long a subject may act on a state that ended then.
func (t timing) believedUntil(hidden spans, ended Interval) time.Duration {
	if t.trusting {
		ended = hidden.learned(ended)
	}
	return after(ended.To, t.slack)
}
