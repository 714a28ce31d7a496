package audit

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/audit/stock"
	"github.com/evictcheck/evictcheck/internal/rule"
)

// Fate is whether a pod is evicted, and when. Latest is absent if it may also stay.
type Fate struct {
	Evicted  bool      `json:"evicted"`
	Earliest time.Time `json:"earliest,omitzero"`
	Latest   time.Time `json:"latest,omitzero"`
	Why      string    `json:"why,omitempty"`
}

// fateAt takes offsets from now.
func fateAt(due stock.Span, now time.Time) Fate {
	if due.From == stock.Never {
		return Fate{}
	}
	fate := Fate{Evicted: true, Earliest: now.Add(due.From)}
	if due.To != stock.Never {
		fate.Latest = now.Add(due.To)
	}
	return fate
}

func (f Fate) when(now time.Time) string {
	latest := f.Latest.Format(time.RFC3339)
	switch left := f.Latest.Sub(now); {
	case !f.Evicted:
		return "never"
	case f.Latest.IsZero():
		return fmt.Sprintf("in %s or later, or never", max(f.Earliest.Sub(now), 0))
	case left < 0:
		return fmt.Sprintf("overdue by %s (%s)", now.Sub(f.Latest), latest)
	case left == 0:
		return "now"
	case f.Earliest.Equal(f.Latest):
		return fmt.Sprintf("in %s (%s)", left, latest)
	case f.Earliest.After(now):
		return fmt.Sprintf("in %s to %s (by %s)", f.Earliest.Sub(now), left, latest)
	default:
		return fmt.Sprintf("within %s (by %s)", left, latest)
	}
}

// century keeps the offsets of absurd timestamps within what can be added up.
const century = 100 * 365 * 24 * time.Hour

// foreseeable takes a deadline that is over a century away for none.
func foreseeable(due stock.Span) stock.Span {
	if due.From > century {
		return stock.Unarmed
	}
	return due
}

// stay is a pod's time on its node. Its methods give offsets from now.
type stay struct {
	tolerations []corev1.Toleration
	now         time.Time
	age         time.Duration
}

func (s *survey) stayOf(p *pod) stay {
	st := stay{tolerations: s.tolerationsOf(p), now: s.now}
	if p.admitted {
		st.age = s.ageSince(p.bound)
	}
	return st
}

func (s *survey) ageSince(at time.Time) time.Duration { return min(max(s.now.Sub(at), 0), century) }

// met is when the pod and a taint were first together. With no stamp to go by, the taint may be as old as the pod, or new.
func (st stay) met(taint corev1.Taint) stock.Span {
	if taint.TimeAdded == nil || taint.TimeAdded.After(st.now) {
		return stock.Span{From: -st.age}
	}
	return stock.At(max(taint.TimeAdded.Sub(st.now), -st.age))
}

// byKubernetes takes it that the controller has run since the taints came, and that nothing was edited.
func (st stay) byKubernetes(taints []corev1.Taint) stock.Span {
	sightings := make([]stock.Sighting, len(taints))
	for i, taint := range taints {
		sightings[i] = stock.Sighting{Grace: stock.GraceOf(st.tolerations, taint), At: st.met(taint)}
	}
	return foreseeable(stock.Deadline(sightings))
}

// byRule also returns the taint that is surely due first.
func (st stay) byRule(taints []corev1.Taint) (due stock.Span, cause corev1.Taint) {
	due = stock.Unarmed
	for _, taint := range taints {
		if taint.Effect != corev1.TaintEffectNoExecute {
			continue
		}
		window := st.window(taint)
		if window != stock.Unarmed && (window.To < due.To || due == stock.Unarmed) {
			cause = taint
		}
		due = due.Sooner(window)
	}
	return foreseeable(due), cause
}

func (st stay) window(taint corev1.Taint) stock.Span {
	grace, start := rule.GraceOf(taint, st.tolerations), rule.Window{From: -st.age}
	if taint.TimeAdded != nil {
		start.To = min(max(taint.TimeAdded.Sub(st.now), -st.age), century)
		// A timeAdded that lies ahead may be waited for, but not by a pod that does not tolerate the taint.
		if start.From = min(start.To, 0); !grace.Matched {
			start.To = start.From
		}
	}
	due := grace.Deadline(start)
	if grace.FailsOver {
		due.From = rule.GraceOf(taint, []corev1.Toleration{*grace.First}).Deadline(start).From
	}
	return spanOf(due)
}

func spanOf(due rule.Window) stock.Span {
	switch {
	case due.From >= rule.Far:
		return stock.Unarmed
	case due.To >= rule.Far:
		due.To = stock.Never
	}
	return stock.Span(due)
}

// departure says why Kubernetes' deadline is not the rule's.
func (st stay) departure(taints []corev1.Taint) string {
	limited := 0
	for _, taint := range taints {
		grace := stock.GraceOf(st.tolerations, taint)
		if grace == stock.Forever || grace == stock.Untolerated {
			continue
		}
		limited++
		switch others := st.tolerations[stock.FirstMatch(st.tolerations, taint)+1:]; {
		case grace > stock.Grace(stock.MostSeconds):
			return "tolerationSeconds overflows its timer"
		case stock.FirstMatch(others, taint) >= 0:
			return "it reads only the first toleration that matches"
		case taint.TimeAdded != nil && taint.TimeAdded.After(st.now):
			return "it does not read timeAdded"
		}
	}
	if limited > 1 {
		return "the first taint sets its timer, and a later one does not move it"
	}
	return timerStays
}

const timerStays = "a timer that has begun is not moved"
