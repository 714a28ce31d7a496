package observe

import (
	"cmp"
	"container/heap"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/rule"
)

// countdown says when to ask the oracle about a pod that has not gone. No verdict rests on its times.
type countdown struct {
	// exposed means that a NoExecute taint has reached the pod since from, before which all has been judged.
	exposed bool
	from    time.Time
	// due is its deadline as things stand, or zero; lastDue is the latest that it has had.
	due, lastDue time.Time
	// announced means that it has been told to be overdue.
	announced bool

	review time.Time
	// place is one more than its index in the reviews, or 0.
	place int
}

// reckon works out a pod's deadline after a change at that time.
func (l *Ledger) reckon(p *pod, changed time.Time) {
	if p.host == nil || !p.whole || p.removal != nil {
		return
	}
	reached, due := false, endless
	count := func(h *holder, tolerations []corev1.Toleration, floor time.Time) {
		for _, taint := range h.current().taints {
			if taint.Effect != corev1.TaintEffectNoExecute {
				continue
			}
			reached = true
			if wait := rule.GraceOf(taint.api(), tolerations).Deadline(rule.Window{}).To; wait < rule.Far {
				due = earlier(due, later(later(cmp.Or(taint.since.To, h.knownSince), taint.TimeAdded), floor).Add(wait))
			}
		}
	}
	count(&p.host.holder, p.current().tolerations, p.bound.To)
	for _, held := range p.holds {
		for _, source := range l.devices.sources(held.DeviceID) {
			count(source.holder, held.Tolerations, p.bound.To)
		}
	}
	wasDue, wasExposed := p.due, p.exposed
	if p.exposed, p.due = p.exposed || reached, (time.Time{}); due.Before(endless) {
		if p.due = due; wasDue.IsZero() || wasDue.After(changed) {
			p.due = later(due, changed)
		} else if due.Before(changed) {
			p.due = wasDue
		}
		p.lastDue = later(p.lastDue, p.due)
		l.reviews.ask(p, p.due.Add(l.reviewDelay()))
	}
	if p.exposed && (!wasExposed && p.due.IsZero() || !wasDue.IsZero() && !wasDue.Equal(p.due) && wasDue.Before(changed)) {
		l.reviews.ask(p, changed.Add(l.reviewDelay()))
	}
	l.evictor.noteDue(p)
}

// reviewDelay is how long after its deadline a pod can be shown to be late.
func (l *Ledger) reviewDelay() time.Duration { return l.patience() + l.slack() }

// reviews is a heap of the pods that are to be looked at, soonest first.
type reviews []*pod

func (r *reviews) ask(p *pod, at time.Time) {
	switch {
	case p.place == 0:
		p.review = at
		heap.Push(r, p)
	case at.Before(p.review):
		p.review = at
		heap.Fix(r, p.place-1)
	}
}

func (r *reviews) drop(p *pod) {
	if p.place > 0 {
		heap.Remove(r, p.place-1)
	}
}

func (r reviews) Len() int           { return len(r) }
func (r reviews) Less(i, j int) bool { return r[i].review.Before(r[j].review) }

func (r reviews) Swap(i, j int) {
	r[i], r[j] = r[j], r[i]
	r[i].place, r[j].place = i+1, j+1
}

func (r *reviews) Push(p any) {
	*r = append(*r, p.(*pod))
	p.(*pod).place = len(*r)
}

func (r *reviews) Pop() any {
	last := len(*r) - 1
	p := (*r)[last]
	(*r)[last], *r, p.place = nil, (*r)[:last], 0
	return p
}
