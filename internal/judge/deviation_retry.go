package judge

import (
	"slices"
	"strings"
	"time"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// retry: an eviction that was refused, or got no reply, is tried again until it succeeds. Under every profile a
// subject may back off first: for retryAllowance after the refusals end, or for as long as they had lasted.
//
// It applies if the API refused deletes while the pod was due. The waiver lets a subject give up: from
// then the pod may go at any time, or never, until its countdown is cancelled.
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
		var refused []string
		a := p.allowance(strict)
		for _, refusal := range p.timing.refusals {
			onLink := slices.ContainsFunc(p.timing.link.writes, func(f WriteFault) bool { return f.At.To == refusal.To }) // Those are told after this.
			if !onLink && refusal.From <= a.overdue && a.trying.overlaps(refusal) {
				refused = append(refused, "from "+clock(refusal.From)+" to "+clock(refusal.To))
			}
		}
		if len(refused) == 0 {
			return "it was not tried again in time"
		}
		return "the API refused deletes only " + strings.Join(refused, ", and ")
	},
}

// retryAllowance is the least time that a subject has to try again once the API stops refusing.
const retryAllowance = 10 * time.Second

// backOffs are the refusals that may have met a delete, each with the wait that it earns.
func (d podDuty) backOffs() (paused spans) {
	var failingSince time.Duration
	for _, refusal := range d.timing.refusals {
		refused := d.trying.within(refusal)
		if len(refused) == 0 {
			continue
		}
		if len(paused) == 0 || paused[len(paused)-1].To < refused[0].From {
			failingSince = refused[0].From
		}
		// A back-off that doubles may wait as long again as it has been failing.
		backOff := max(d.timing.stretch.of(retryAllowance), refusal.To-failingSince)
		paused = append(paused, Interval{refusal.From, refusal.To + backOff + d.leeway})
	}
	return paused
}

// tries is when a subject may be trying to evict the pod: from a deadline, for as long as it sees what gave it.
func (p *life) tries(a *allowance) (trying spans) {
	for i, held := range a.held {
		if len(held.windows) > 0 {
			trying = append(trying, p.views[i].visible.intersect(Interval{held.windows[0].From, Never}))
		}
	}
	return merged(trying)
}
