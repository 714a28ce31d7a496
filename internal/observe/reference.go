package observe

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/history"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/rule"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// Comparison is what the reference controller would have done with a pod.
type Comparison string

// The comparisons.
const (
	Same   Comparison = "same"
	Sooner Comparison = "sooner"
	Later  Comparison = "later"
	Spared Comparison = "spared"
)

var comparisonWords = map[Comparison]string{
	Same: "done the same", Sooner: "evicted it sooner", Later: "evicted it later", Spared: "spared it",
}

// compare goes by the rule, to which the reference is held with no waiver. Where the rule leaves
// a choice, the reference itself is asked. It returns "" if that cannot be done.
func (l *Ledger) compare(t *trial) Comparison {
	f, c := t.mistimed(), t.outcome.Countdown
	switch {
	case f != nil && f.Kind == judge.Late:
		return Sooner
	case f != nil && (c == nil || c.Due.To >= rule.Far || slices.Contains(f.Requirements, oracle.RecoveredNode) || t.liftedBy(t.From.Add(c.Due.From))):
		return Spared
	case f != nil:
		return Later
	case l.leftNoChoice(t):
		return Same
	case l.options.Reference == nil || t.outcome.EvictedAt == nil:
		return ""
	}
	at, err := l.options.Reference(t.history, t.history.Pods[len(t.history.Pods)-1])
	switch went := *t.outcome.EvictedAt; {
	case err != nil:
		return ""
	case at == judge.Never || at > went+l.slack() && t.liftedBy(t.From.Add(at)):
		return Spared
	case at > went+l.slack():
		return Later
	case at < went-l.slack():
		return Sooner
	}
	return Same
}

// leftNoChoice reports whether the pod went at the one time that the rule allows.
func (l *Ledger) leftNoChoice(t *trial) bool {
	c, went := t.outcome.Countdown, t.outcome.EvictedAt
	if c == nil || went == nil || c.Due.To >= rule.Far || history.Finished(t.current().phase) {
		return false
	}
	if taint, _ := t.decisive(); taint != nil && taint.marksFailure() && t.host.states[t.host.at(t.To)].ready == string(corev1.ConditionTrue) {
		return false
	}
	return c.Due.To-c.Due.From <= l.slack() && (t.queued || (*went-c.Due.To).Abs() <= l.slack())
}

// liftedBy reports whether the taint that the pod went for is known to have been taken off again by then.
func (t *trial) liftedBy(deadline time.Time) bool {
	_, h := t.decisive()
	return h != nil && slices.ContainsFunc(h.states, func(s holderState) bool {
		return !s.evicts() && !s.deleted && s.at.To.After(t.To) && s.at.To.Before(deadline)
	})
}
