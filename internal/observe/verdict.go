package observe

import (
	"cmp"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/judge"
)

// trial is one pod before the oracle.
type trial struct {
	*pod
	excerpt
	cause   Cause
	history judge.History
	result  judge.Result
	// outcome and findings are the pod's own. The result may have its namesake's too.
	outcome  judge.Outcome
	findings []judge.Finding
	// doubt says why there is no verdict, if so.
	doubt string
	// queued means that it was in time only given the pods that were due with it.
	queued bool
}

// try judges a pod up to its removal, or up to now.
func (l *Ledger) try(p *pod, cause Cause) *trial {
	end := l.now
	if p.removal != nil {
		end = p.removal.To
	}
	t := &trial{pod: p, cause: cause}
	if t.doubt = l.lacks(p); t.doubt != "" {
		t.Span = Span{end, end}
		return t
	}
	t.excerpt = l.excerptOf(p, cause, end)
	l.weigh(t, l.slack())
	// Where evictions bear no mark, a delete of a pod that was due is taken for one.
	if c, at := t.outcome.Countdown, t.outcome.EvictedAt; l.options.Unmarked && cause == ByDelete && c != nil && at != nil && c.Due.From <= *at+time.Second {
		t.cause = ByTaint
	}
	if f := t.mistimed(); f != nil {
		if queue := l.queued(t.Span); len(queue) > 0 {
			waiting := *t
			waiting.events = slices.Concat(t.events, queue)
			l.weigh(&waiting, l.slack())
			switch g := waiting.mistimed(); {
			case g != nil:
				*t = waiting
			case f.Requirement.Extended():
				t.doubt = "both the known fault " + string(f.Requirement) + " and the evictor's rate limit would explain it"
			default:
				*t, t.queued = waiting, true
			}
		}
	}
	t.doubt = cmp.Or(l.doubt(t), t.doubt)
	return t
}

func (l *Ledger) weigh(t *trial, slack time.Duration) {
	t.history = l.build(t.pod, t.excerpt, slack)
	t.result, t.findings, t.outcome = judge.Judge(t.history, l.options.Waivers), nil, judge.Outcome{}
	label := t.history.Pods[len(t.history.Pods)-1].Label
	if i := slices.IndexFunc(t.result.Pods, func(o judge.Outcome) bool { return o.Pod == label }); i >= 0 {
		t.outcome = t.result.Pods[i]
	}
	for _, f := range t.result.Findings {
		if slices.Contains(f.Pods(), label) {
			f.Pod, f.Likewise = label, nil
			t.findings = append(t.findings, f)
		}
	}
}

// mistimed is the finding that the pod went early, or late or never.
func (t *trial) mistimed() *judge.Finding {
	if i := slices.IndexFunc(t.findings, func(f judge.Finding) bool { return f.Kind == judge.Early || f.Kind == judge.Late }); i >= 0 {
		return &t.findings[i]
	}
	return nil
}

// review looks at a pod that is still there. One that is overdue keeps its case open, unless this is the last look.
func (l *Ledger) review(p *pod, last bool) {
	if !p.exposed {
		return
	}
	t := l.try(p, "")
	late, stillDue := t.mistimed() != nil, !p.due.IsZero() && !p.due.After(l.now)
	switch {
	case late && (last || !stillDue):
		l.record(l.stay(t))
		l.keep(t)
		p.from, p.announced = l.now, false
	case late:
		if r := l.stay(t); !p.announced && l.options.Tell != nil && l.options.Filter.admits(r) {
			r.Open, p.announced = true, true
			l.options.Tell(r)
		}
		return
	case t.doubt == "" && (last || p.due.IsZero()):
		l.keep(t)
	}
	switch next := later(p.due, p.lastDue).Add(l.reviewDelay()); {
	case last:
	case stillDue: // It has an excuse, for now.
		l.reviews.ask(p, l.now.Add(max(l.now.Sub(p.due)/4, l.reviewDelay())))
	case !p.due.IsZero():
		l.reviews.ask(p, p.due.Add(l.reviewDelay()))
	case next.After(l.now): // An evictor that missed the cancellation has yet to show it.
		l.reviews.ask(p, next)
	default:
		p.from, p.exposed = l.now, p.host.current().evicts() || len(p.holds) > 0
	}
}

// conclude records a pod that has gone.
func (l *Ledger) conclude(p *pod) {
	l.departed = append(l.departed, p)
	r := l.departure(p)
	if cause, unclear := p.cause(), p.unclearCause(); cause == ByTaint || unclear != "" || p.exposed && !p.lastDue.IsZero() {
		switch t := l.try(p, cause); {
		case unclear != "":
			t.doubt = unclear
			l.tell(&r, t)
			l.keep(t)
		case t.cause == ByTaint:
			r.Cause, r.At, r.By = ByTaint, p.removal.shown(), cmp.Or(p.removal.by.User, unknownUser)
			l.tell(&r, t)
			l.keep(t)
		case t.mistimed() != nil:
			l.record(l.stay(t))
			l.keep(t)
		}
	}
	l.record(r)
}

func (l *Ledger) record(r Record) {
	if !l.options.Filter.admits(r) {
		return
	}
	if l.results.add(r); l.options.Tell != nil {
		l.options.Tell(r)
	}
}
