package observe

import (
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/history"
	"github.com/evictcheck/evictcheck/internal/judge"
)

// maxRenewalGap is the deadline by which Kubernetes' leaders renew their Lease, or exit.
const maxRenewalGap = 10 * time.Second

// tenure is a span in which one process kept renewing the evictor's Lease. Its holder is "" if the input does not say.
type tenure struct {
	Span
	holder string
}

// evictor is what the input shows of the subject itself.
type evictor struct {
	tenures []tenure
	// troubles are when it may have been kept from the API server.
	troubles spans
	// counting has the pods with a deadline, and waits runs from the deadline to the eviction for those that went.
	counting map[*pod]struct{}
	waits    []Span
	// forcings counts the marked pods that were deleted with the wrong grace period.
	forcings int
	// queue is as it was worked out at queueAt.
	queue   []Span
	queueAt time.Time
}

func (e *evictor) seeLease(s Sighting) {
	if s.Verb != Updated && s.Verb != Watched && s.Verb != Created {
		return
	}
	holder := ""
	if s.Object != nil {
		if holder = s.Object.Spec.Holder; holder == "" {
			return // It was given up.
		}
	}
	if last := len(e.tenures) - 1; last >= 0 && e.tenures[last].holder == holder && s.To.Sub(e.tenures[last].To) <= maxRenewalGap {
		e.tenures[last].To = s.To
		return
	}
	if e.tenures = append(e.tenures, tenure{Span{s.To, s.To}, holder}); len(e.tenures) > remembered {
		e.tenures = slices.Delete(e.tenures, 0, 1)
	}
}

// steady reports whether one leader was at work all through a span, and had been for long enough to have caught up.
func (e *evictor) steady(during Span) bool {
	_, troubled := e.troubles.meeting(during)
	return !troubled && slices.ContainsFunc(e.tenures, func(t tenure) bool {
		return !t.From.After(during.From) && during.To.Sub(t.To) <= maxRenewalGap/2
	})
}

// handovers are the changes of leader, or the silences after which the input cannot tell that there was none.
func (e *evictor) handovers(during Span) (events []history.Event) {
	for i := 1; i < len(e.tenures); i++ {
		before, next := e.tenures[i-1], e.tenures[i]
		away := Span{before.To, next.From.Add(Patience)}
		if (before.holder != next.holder || next.holder == "") && away.overlaps(during) {
			if last := len(events) - 1; last >= 0 && !events[last].At.To.Before(away.From) {
				events[last].At.To = away.To
				continue
			}
			events = append(events, history.Event{What: history.Outage{Started: next.From}, At: history.Span(away)})
		}
	}
	return events
}

func (e *evictor) noteDue(p *pod) {
	if e.counting == nil {
		e.counting = map[*pod]struct{}{}
	}
	if delete(e.counting, p); !p.due.IsZero() {
		e.counting[p] = struct{}{}
	}
}

// maxWaits is a whole cluster's pods, at the largest size that Kubernetes supports.
const maxWaits = 150_000

func (e *evictor) noteRemoval(p *pod, cause Cause) {
	delete(e.counting, p)
	if due := earlier(p.lastDue, p.removal.To); cause == ByTaint && !due.IsZero() {
		if !p.due.IsZero() {
			due = earlier(due, p.due)
		}
		if e.waits = append(e.waits, Span{due, p.removal.To}); len(e.waits) > maxWaits {
			e.waits = e.waits[1:]
		}
	}
}

func (e *evictor) forget(before time.Time) {
	for p := range e.counting {
		before = earlier(before, later(p.due, before.Add(-24*time.Hour))) // Its queue began with pods that went long ago.
	}
	e.waits = slices.DeleteFunc(e.waits, func(wait Span) bool { return wait.To.Before(before) })
}

// queued returns when more pods were due in the cluster than the evictor's rate could evict.
func (l *Ledger) queued(during Span) (events []history.Event) {
	e := &l.evictor
	if stale := time.Duration(len(e.waits)+len(e.counting)) * time.Millisecond; l.now.Sub(e.queueAt) > stale || e.queueAt.Before(during.To) && !e.queueAt.Equal(l.now) {
		var waits []judge.Interval
		for _, wait := range e.waits {
			waits = append(waits, judge.Interval{From: wait.From.Sub(l.now), To: wait.To.Sub(l.now)})
		}
		for p := range e.counting {
			if p.due.Before(l.now) {
				waits = append(waits, judge.Interval{From: p.due.Sub(l.now), To: judge.Never})
			}
		}
		e.queue, e.queueAt = nil, l.now
		for _, wait := range judge.Queue(waits, l.options.Rate, l.slack()) {
			e.queue = append(e.queue, Span{l.now.Add(wait.From), l.now.Add(wait.To)})
		}
	}
	for _, wait := range e.queue {
		if wait.overlaps(during) {
			events = append(events, history.Event{What: history.Queued{}, At: history.Span(wait)})
		}
	}
	return events
}
