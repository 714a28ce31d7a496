package stock

import (
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Never is the time of what does not happen.
const Never = time.Duration(math.MaxInt64)

// Span is a time that is known only to lie between two offsets. If To alone is
// [Never], the thing may not happen at all.
type Span struct{ From, To time.Duration }

// Unarmed is the deadline of a pod that is under no timer.
var Unarmed = Span{Never, Never}

// At is a time that is known exactly.
func At(offset time.Duration) Span { return Span{offset, offset} }

// Plus is s, put off by a wait that is not negative.
func (s Span) Plus(wait time.Duration) Span {
	later := func(at time.Duration) time.Duration {
		if at > Never-wait {
			return Never
		}
		return at + wait
	}
	return Span{later(s.From), later(s.To)}
}

// Sooner is the time of whichever comes first.
func (s Span) Sooner(other Span) Span { return Span{min(s.From, other.From), min(s.To, other.To)} }

// Or is the time of something that happens at s or at other.
func (s Span) Or(other Span) Span { return Span{min(s.From, other.From), max(s.To, other.To)} }

// Grace is the seconds that Kubernetes gives a pod under some taints. The least of several counts.
type Grace int64

const (
	Untolerated Grace = -1
	Forever     Grace = math.MaxInt64
	// MostSeconds is the longest grace that does not overflow the timer.
	MostSeconds = math.MaxInt64 / int64(time.Second)
)

// GraceOf reads the first toleration that matches each NoExecute taint, and no other.
func GraceOf(tolerations []corev1.Toleration, taints ...corev1.Taint) Grace {
	grace := Forever
	for _, taint := range taints {
		if taint.Effect != corev1.TaintEffectNoExecute {
			continue
		}
		i := FirstMatch(tolerations, taint)
		if i < 0 {
			return Untolerated
		}
		if seconds := tolerations[i].TolerationSeconds; seconds != nil {
			grace = min(grace, Grace(max(*seconds, 0)))
		}
	}
	return grace
}

// Wait is how long a new timer runs. It overflows as Kubernetes' does, which takes a negative result for [Never].
func (g Grace) Wait() time.Duration {
	if g == Untolerated {
		return 0
	}
	if wait := time.Duration(g) * time.Second; g != Forever && wait >= 0 {
		return wait
	}
	return Never
}

// Sighting is a taint that is on a pod's node, and when the controller first saw the two together.
type Sighting struct {
	Grace Grace
	At    Span
}

// Deadline is when Kubernetes evicts a pod whose tolerations have not changed.
// The timer is set by the first limited taint, so where the order of the
// sightings is open, the result covers every order.
func Deadline(sightings []Sighting) Span {
	untolerated, first := Unarmed, Unarmed
	for _, s := range sightings {
		if s.Grace == Untolerated {
			untolerated = untolerated.Sooner(s.At)
		} else if s.Grace.Wait() != Never {
			first = first.Sooner(s.At)
		}
	}
	// What was surely there when the timer was set has a say in its length.
	known := Forever
	for _, s := range sightings {
		if s.Grace != Untolerated && s.At.To <= first.From {
			known = min(known, s.Grace)
		}
	}
	timer := Unarmed
	for _, s := range sightings {
		if s.Grace == Untolerated || s.Grace.Wait() == Never || s.At.From > first.To {
			continue
		}
		set := Span{s.At.From, first.To}.Plus(min(known, s.Grace).Wait())
		if timer == Unarmed {
			timer = set
		}
		timer = timer.Or(set)
	}
	return timer.Sooner(untolerated)
}
