package judge

import (
	"slices"
)

// bareOutcome is the pod's windows, and whether it must go.
func (p *life) bareOutcome() Outcome {
	rule := p.allowance(strict)
	horizon := p.watchedUntil(Never)
	outcome := Outcome{Pod: p.Label, Required: p.forced() || (p.dueBy(p.timing.until) && horizon == Never)}
	for _, window := range rule.may.within(Interval{longAgo, horizon}) {
		if window.To >= far {
			window.To = Never
		}
		if window.From < far {
			outcome.Windows = append(outcome.Windows, window)
		}
	}
	return outcome
}

func (p *life) outcome() Outcome {
	outcome, decided := p.bareOutcome(), min(p.allowance(strict).overdue, p.watchedUntil(Never))
	if at, evicted := p.eviction(); evicted {
		outcome.EvictedAt, decided = &at.To, min(decided, at.To)
	}
	v := viewAt(p.views, decided)
	outcome.Why, outcome.Countdown = v.why(), v.countdown(p.timing)
	if !v.hasDeadline() && !v.node.deleted && slices.ContainsFunc(p.views, func(v view) bool { return v.hasDeadline() && !v.held.empty() }) {
		outcome.Why = p.cancellationStory(v)
	}
	if v.hasDeadline() && p.retired && v.retired() {
		outcome.Why += "; having finished, it may also be kept"
	}
	if p.disowned {
		outcome.Why += "; something else removed it at " + clock(p.stayedUntil())
	}
	if outcome.KilledAt = p.killedAt(); outcome.KilledAt != nil {
		killed := "its node's shutdown ended it at " + clock(*outcome.KilledAt)
		if len(outcome.Windows) > 0 && outcome.Windows[0].From <= p.timing.until {
			killed += "; " + outcome.Why
		}
		outcome.Why = killed
	}
	return outcome
}
