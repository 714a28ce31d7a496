package observe

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/history"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// This file says when the input does not prove a verdict. A pod is first judged by the simplest story that fits what was seen.

// remedy ends each reason that a fuller audit log would have removed.
const remedy = "; the audit policy that 'evictcheck why --print-policy' prints would record that"

// lacks says why a pod cannot be put before the oracle at all, or returns "".
func (l *Ledger) lacks(p *pod) string {
	switch {
	case !p.whole:
		return "the input does not show the pod as it was stored, with its node and its tolerations" + remedy
	case p.host != nil && len(p.host.states) == 0:
		return "the input does not show the taints of its node" + l.remedy()
	}
	return ""
}

// period is when a change could have moved the pod's fate: the last time that a taint reached it without a break, and a little before its end.
func (t *trial) period() Span {
	from := t.To.Add(-Patience)
	for _, states := range t.taken {
		i := len(states) - 1
		for i >= 0 && !states[i].evicts() {
			i--
		}
		for ; i >= 0 && states[i].evicts(); i-- {
			from = earlier(from, later(states[i].at.From, t.bound.From))
		}
	}
	return Span{later(from, t.from), t.To}
}

// decisive is the taint that the outcome names, as the ledger knows it.
func (t *trial) decisive() (*heldTaint, *holder) {
	c := t.outcome.Countdown
	if c == nil {
		return nil, nil
	}
	for i, h := range slices.Backward(t.holders) {
		if onNode := t.host != nil && h == &t.host.holder; onNode != (c.Device == "") {
			continue
		}
		var held *heldTaint
		for _, state := range t.taken[i] {
			if has := state.find(c.Taint.Key, corev1.TaintEffectNoExecute); has != nil && (held == nil || state.at.To.Sub(t.From) <= c.Due.To) {
				held = has
			}
		}
		if held != nil {
			return held, h
		}
	}
	return nil, nil
}

func (l *Ledger) doubt(t *trial) string {
	if why := l.missedWrites(t); why != "" {
		return why
	}
	taint, h := t.decisive()
	f := t.mistimed()
	switch {
	case t.current().mark == DeviceMark && t.cause == ByTaint && (taint == nil || t.outcome.Countdown.Device == "") && (!l.options.Live || len(t.holds) == 0 || !l.atWork(t)):
		return "it was evicted for a device, and the input shows no taint on its devices then" + l.remedy()
	case t.cause == ByTaint && taint.undated() && t.bound.From.Before(h.knownSince) && t.outcome.Countdown.Due.To != judge.Never && (f == nil || f.Kind != judge.Late):
		return "the taint has no timeAdded, and was there when the input began, so nothing says when it came" + l.remedy()
	case t.removal != nil && t.cause == ByTaint && t.removal.length() > max(l.vague(), l.patience()):
		return "the input shows only that it went " + between(t.removal.Span) + l.remedy()
	}
	if l.options.Live && slices.ContainsFunc(t.findings, func(f judge.Finding) bool { return f.Requirement == oracle.GracefulDeletion }) {
		// Someone else may force a pod out just as it is marked, but not time after time.
		if l.evictor.forcings++; l.evictor.forcings < leastRounds {
			return "it was deleted without its own grace period, and a watch does not show by whom"
		}
	}
	if f != nil {
		return l.otherStory(t, *f)
	}
	return cmp.Or(l.unprovenRecovery(t, taint), l.looseDates(t))
}

// looseDates doubts an eviction that was on time only if the watch was behind. A busy machine would otherwise pass anything.
func (l *Ledger) looseDates(t *trial) string {
	const usualLag = 500 * time.Millisecond
	if !l.options.Live || t.cause != ByTaint {
		return ""
	}
	prompt := *t
	prompt.events = slices.Clone(t.events)
	for i, e := range prompt.events {
		// Spans that are read from timestamps, and those of queues, are as wide as they are meant to be.
		_, queued := e.What.(history.Queued)
		_, outage := e.What.(history.Outage)
		if !queued && !outage && !e.At.To.Equal(second(e.At.From).To) && !e.At.From.Before(l.began) {
			prompt.events[i].At.From = later(e.At.From, e.At.To.Add(-usualLag))
		}
	}
	if l.weigh(&prompt, l.slack()); prompt.mistimed() == nil {
		return ""
	}
	return "the watch could not date the writes closely enough to tell whether it was on time"
}

// atWork reports whether the evictor may be taken to have been running, and in touch, up to the end of a trial.
func (l *Ledger) atWork(t *trial) bool {
	return l.options.Slack > 0 || l.evictor.steady(Span{later(t.period().From, t.To.Add(-2*Patience)), t.To})
}

// reportTime is how long an evictor that has just started owes a failed node, to report that it is back.
var reportTime = judge.RecoveryWaitFor(0).To

// mayHaveJustStarted reports whether a failure taint evicted the pod, and nothing shows that the evictor had been running.
func (l *Ledger) mayHaveJustStarted(p *pod) bool {
	return p.host != nil && l.options.Slack == 0 && !l.evictor.steady(Span{p.removal.To.Add(-reportTime), p.removal.To}) &&
		slices.ContainsFunc(p.host.states[max(p.host.at(p.removal.From.Add(-l.slack())), 0):], holderState.failed)
}

// unprovenRecovery doubts an eviction from a node that turned out to be back, which would be wrong just after a start.
func (l *Ledger) unprovenRecovery(t *trial, taint *heldTaint) string {
	if taint == nil || !taint.marksFailure() || t.cause != ByTaint || !l.mayHaveJustStarted(t.pod) {
		return ""
	}
	states := t.host.states
	for i := 1; i < len(states); i++ {
		back := states[i].ready == string(corev1.ConditionTrue) && states[i-1].ready != states[i].ready && !states[i].deleted
		if back && states[i].at.overlaps(Span{t.To.Add(-l.vague()), t.To.Add(reportTime)}) {
			return "its node was Ready again at " + moment(states[i].at.To) + ", which an evictor that had just started should have waited for, and its Lease does not show that it had not"
		}
	}
	return ""
}

// unclearCause says why a delete that nobody is known to have sent may have been the evictor's, or returns "".
func (p *pod) unclearCause() string {
	r, old := p.removal, p.namesake
	switch {
	case r.verb != 0 || p.ended != nil || p.cause() != ByDelete:
	case !r.stored && !p.lastDue.IsZero():
		return "it went " + between(r.Span) + ", and the input does not show whether that was for the taint"
	case old != nil && causesByMark[old.current().mark] == ByTaint && r.From.Sub(old.gone.To) < Patience:
		return "the evictor had just marked the pod whose name it took, and the input does not show who deleted this one"
	}
	return ""
}

func (l *Ledger) remedy() string {
	if l.options.Live {
		return ""
	}
	return remedy
}

func (l *Ledger) missedWrites(t *trial) string {
	period := t.period()
	// What was last seen before a hole may have changed in it.
	exposed := Span{earlier(later(period.From, t.bound.From), t.lastSeen), t.To}
	if t.host != nil {
		exposed.From = earlier(exposed.From, t.host.lastSeen)
	}
	if hole, met := l.holes.meeting(Span{exposed.From.Add(time.Nanosecond), exposed.To}); met {
		return "the input may lack writes " + between(hole)
	}
	if gap, met := t.blind.meeting(period); met {
		return "the pod may have changed unseen " + between(gap) + l.remedy()
	}
	for _, h := range t.holders {
		if gap, met := h.blind.meeting(period); met {
			return "its taints may have changed unseen " + between(gap) + l.remedy()
		}
	}
	if gap, met := l.devices.blind.meeting(period); met && len(t.holds) > 0 {
		return "a write to a device's slice, claim or rule at " + moment(gap.From) + " does not say what it wrote" + remedy
	}
	return ""
}

// otherStory tells of something that the input does not rule out, and that would explain a wrong time.
func (l *Ledger) otherStory(t *trial, f judge.Finding) string {
	taint, _ := t.decisive()
	period, late := t.period(), f.Kind == judge.Late
	if since := t.unseenUntil(); since.After(period.From) && t.bound.From.Before(since) {
		switch c := t.outcome.Countdown; {
		case !late && taint == nil:
			return "its node is first seen at " + moment(since) + ", without the taint that it may have had before" + l.remedy()
		case !late:
			return "the input does not show what taints and tolerations it met before " + moment(since) + l.remedy()
		// An evictor that began to count when the input did would be late too.
		case c == nil || c.Toleration != nil && c.Toleration.TolerationSeconds != nil &&
			t.To.Sub(since).Seconds() < float64(*c.Toleration.TolerationSeconds)+l.patience().Seconds():
			return "a restart of the evictor, or a change before " + moment(since) + ", may have begun its countdown again" + l.remedy()
		}
	}
	if trouble, met := l.evictor.troubles.meeting(period); met && late {
		return "the API server did not answer from " + moment(trouble.From) + ", so the evictor may have been cut off too"
	}
	if !late && taint != nil && taint.origin == presumed && t.bound.From.Before(taint.since.From) {
		return "the input does not show its node without the taint, which may be older than the write at " + moment(taint.since.To) + remedy
	}
	if m := t.marked; m != nil && causesByMark[t.current().mark] == ByTaint && len(t.refusals) == 0 &&
		(t.removal == nil || t.removal.verb == 0 || t.cause != ByTaint) && t.To.Sub(m.To) > l.slack() {
		return "the evictor marked it at " + moment(m.To) + ", and the input does not show what became of that delete"
	}
	return cmp.Or(l.slowServer(t), l.unprovenWork(t, f))
}

// slowServer doubts a fault that the slack would allow which a run gives for requests as slow as the eviction's own.
func (l *Ledger) slowServer(t *trial) string {
	if t.removal == nil || t.removal.verb == 0 || l.options.Slack > 0 {
		return ""
	}
	took := t.removal.length()
	if t.marked != nil && t.marked.by.User != "" {
		took = max(took, t.marked.length())
	}
	if lenient := *t; judge.SlackFor(took) > l.slack() {
		if l.weigh(&lenient, judge.SlackFor(took)); lenient.mistimed() == nil {
			return fmt.Sprintf("the API server took %s over a request, which would explain it", took.Round(100*time.Millisecond))
		}
	}
	return ""
}

// unseenUntil is when the input began to show all that the pod's deadline rests on. It is zero if it always did.
func (t *trial) unseenUntil() time.Time {
	since := time.Time{}
	for i, h := range t.holders {
		// A first write that set the taints is where their story begins.
		if states := t.taken[i]; len(states) == 0 || !states[0].evicts() && h.knownSince.After(t.To.Add(-Patience)) ||
			slices.ContainsFunc(states[0].taints, func(held heldTaint) bool {
				return held.Effect == corev1.TaintEffectNoExecute && (held.origin >= found || held.since.To.Before(h.knownSince))
			}) {
			since = later(since, h.knownSince)
		}
	}
	return since
}

// unprovenWork doubts a fault that a short absence of the evictor would explain, unless its Lease shows that it was at work.
// A run has canaries for that.
func (l *Ledger) unprovenWork(t *trial, f judge.Finding) string {
	if f.Requirement.Extended() || l.atWork(t) {
		return ""
	}
	patient := *t
	if l.weigh(&patient, l.patience()); patient.mistimed() != nil && !patient.mistimed().Requirement.Extended() {
		return ""
	}
	return fmt.Sprintf("an evictor that was restarting or cut off for under %s would have done the same, and its Lease does not show that it was not; "+
		"--slack says how late it may be", Patience)
}
