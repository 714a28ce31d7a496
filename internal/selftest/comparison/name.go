package comparison

import (
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/judge"
)

// Name is the requirement that calls for a difference. If Kubernetes kept within it, a reason follows.
type Name string

const (
	// Same is for a pod that went at the same time under both subjects, or under neither.
	Same Name = "same"
	// Tied is for one that a step spared in the moment between the two subjects' deletes.
	Tied Name = "same, but for a step within 0.2s"
	// Unlike is for one whose two runs cannot be compared: node lifecycle takes a zone's nodes in no fixed order.
	Unlike Name = "its node was tainted at another time"
)

const (
	// slack is how late a subject may be, and longestBackOff how long the reference puts a retry off at most.
	slack          = judge.MinSlack
	longestBackOff = 30 * time.Second
	// moment is more than Kubernetes needs to notice that its caches are full, or to try again.
	moment = 200 * time.Millisecond
)

func (p Pair) name() Name {
	sooner, later := p.Kubernetes, p.Subject
	if later.sooner(sooner) {
		sooner, later = later, sooner
	}
	switch {
	case !sooner.sooner(later):
		return Same
	case p.Subject.Wrong != nil:
		return ""
	case p.Kubernetes.Wrong != nil && p.Kubernetes.Wrong.Waived:
		return Name(p.Kubernetes.Wrong.Requirement)
	}
	for _, r := range reasons {
		if r.holds(p, sooner, later) {
			return Name(string(r.requirement) + ": " + r.story)
		}
	}
	switch {
	case tied(p, sooner, later):
		return Tied
	case !slices.EqualFunc(sooner.failures(sooner.Until), later.failures(sooner.Until), func(a, b time.Duration) bool { return (a - b).Abs() <= sameTime }):
		return Unlike
	}
	return ""
}

// tied holds if the subject evicted the pod just before a step, or Kubernetes just before or after one, and the other did not.
// The subject may not act after the step: that is how a pod would lose its notice.
func tied(p Pair, sooner, _ Fate) bool {
	return slices.ContainsFunc(sooner.history.Steps, func(s judge.StepRecord) bool {
		return within(s.At.To, sooner.Until+noSlack, sooner.Until+moment) || p.Kubernetes.sooner(p.Subject) && within(s.At.To, sooner.Until-moment/10, sooner.Until-noSlack)
	})
}

func within(at, from, to time.Duration) bool { return from <= at && at <= to }
