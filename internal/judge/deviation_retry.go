package judge

import (
	"slices"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// retry: an eviction that was refused, or got no reply, is tried again until it succeeds. The waiver lets a
// subject give up once a refusal may have met its delete: from then the pod may go at any time, or never,
// until its countdown is cancelled. Under every profile a subject may back off; that is an excuse.
var retry = deviation{
	waiver:  setOf(oracle.Retry),
	applies: func(p *life) bool { return len(p.timing.refusals) > 0 },
	holds: func(w *weighing) func(int) {
		down, refused := w.excused(mayBeLate, nil), merged(slices.Clone(w.timing.refusals))
		gaveUp := make([]bool, len(w.views))
		return func(i int) {
			v, held := &w.views[i], &w.held[i]
			already := slices.ContainsFunc(v.from, func(j int) bool { return gaveUp[j] })
			from := Never
			for _, window := range held.windows {
				if trying := w.actingTime(window, v, down); already || refused.overlaps(trying) {
					from = min(from, trying.From)
				}
			}
			if gaveUp[i] = from != Never; gaveUp[i] {
				held.allow(Interval{from, Never})
			}
		}
	},
	story: func(p *life, _ *view) string {
		refusal := p.timing.refusals[0]
		for _, later := range p.timing.refusals {
			if later.From <= p.allowance(strict).overdue {
				refusal = later
			}
		}
		if slices.ContainsFunc(p.timing.link.writes, func(f WriteFault) bool { return f.At.To == refusal.To }) {
			return "it was not tried again in time" // The fault on the link is told after this.
		}
		return "the API refused deletes only from " + clock(refusal.From) + " to " + clock(refusal.To)
	},
}
