package judge

import (
	"slices"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// stale-view: a pod is not deleted on the strength of a cache that a fresh read would have corrected.
//
// It applies if a fault kept changes from the subject: a watch was held up or broken, or a write was kept waiting.
// The waiver lets a subject act on each state of the pod and its node until it could have heard of the next.
var staleView = deviation{
	waiver:   setOf(oracle.StaleView),
	prepares: (*life).fallBehind,
	applies:  func(p *life) bool { return p.stale != nil },
	brings:   func(p *life) requirementSet { return p.stale.deviations },
	adds: func(p *life, others requirementSet) allowance {
		a, stale := *p.allowance(others), p.stale.allowance(others)
		a.may, a.overdue = merged(slices.Concat(a.may, stale.may)), max(a.overdue, stale.overdue)
		return a
	},
	story: func(p *life, v *view) string {
		return p.stale.cancellationStory(v) + "; a fresh read would have shown that"
	},
}

type staleViewState struct {
	// stale is the pod as a subject sees it that trusts its caches, if a fault kept them behind.
	stale *life
}

func (p *life) fallBehind(_ *History, tainted holders) {
	link := p.timing.link
	if len(link.hidden) == 0 {
		return
	}
	twin := *p
	twin.views = viewsOf(podStates(p.Pod, p.timing), tainted, p.timing, lag{link.podsHidden, link.nodesHidden})
	if p.namesake != nil {
		twin.namesake = p.namesake.stale
	}
	twin.deviations = twin.bearing()
	p.stale, p.twins = &twin, append(p.twins, &twin)
}
