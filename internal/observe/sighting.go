package observe

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Resource is what a sighting is of, as the API's paths name it.
type Resource string

// The resources that bear on an eviction.
const (
	Pods   Resource = "pods"
	Nodes  Resource = "nodes"
	Leases Resource = "leases"
	Slices Resource = "resourceslices"
	Claims Resource = "resourceclaims"
	Rules  Resource = "devicetaintrules"
)

// Verb says how an object came to be seen.
type Verb uint8

// The first three come from lists and watches, and the rest from requests.
const (
	// Listed found the object as it was, with no word of when it became so.
	Listed Verb = iota + 1
	Watched
	// Vanished means that it has left the API.
	Vanished

	Created
	Updated
	StatusSet
	Bound
	Deleted
	// Evicted is a request to the Eviction API.
	Evicted
	// Refused is a write to a pod that the API did not take.
	Refused
	// TimedOut is a delete of a pod that got no answer. It may have been carried out.
	TimedOut
	// Reported is an Event that tells of a pod's removal. Its object has the matching DisruptionTarget.
	Reported
)

// Sighting is one thing that a reader saw of one object.
type Sighting struct {
	// Span holds the instant of the write, on the cluster's clock.
	Span
	Resource  Resource
	Verb      Verb
	Namespace string
	// Name is empty for a write to a whole collection.
	Name string
	By   Actor
	// Object is nil if the input does not say what was written.
	Object *Object
	// Partial means that Object is what was asked for, and not what was stored.
	Partial bool
	// SetsTaints means that the request gave a node its list of taints.
	SetsTaints bool
	// OwnGrace means that a delete asked for no grace period, whatever its reply shows of another that it raced.
	OwnGrace bool
}

func (s Sighting) whole() bool { return s.Object != nil && !s.Partial }

// Actor is who sent a request. It is zero if that is unknown.
type Actor struct {
	User string
	// Agent tells apart the controllers that share a user. It is never shown.
	Agent string
}

// Span is an interval of the cluster's time.
type Span struct {
	From time.Time
	To   time.Time
}

func (s Span) overlaps(o Span) bool { return !s.From.After(o.To) && !o.From.After(s.To) }

func (s Span) length() time.Duration { return s.To.Sub(s.From) }

// second is what a timestamp of the API stands for.
func second(t time.Time) Span { return Span{t, t.Add(time.Second - time.Nanosecond)} }

// shown is the one time that a record gives for a span: its end, or the timestamp that it stands for.
func (s Span) shown() time.Time {
	if s.To.Equal(second(s.From).To) {
		return s.From.UTC()
	}
	return s.To.UTC().Truncate(time.Millisecond)
}

func stamp(t time.Time) *metav1.Time { return new(metav1.NewTime(t)) }

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

// endless is after any input.
var endless = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)

// remembered bounds each object's list of versions, and of gaps.
const remembered = 64

// spans are in order. The oldest are joined once there are too many, which only adds doubt.
type spans []Span

func (s *spans) add(span Span) {
	if last := len(*s) - 1; last >= 0 && (*s)[last].overlaps(span) {
		(*s)[last] = Span{earlier((*s)[last].From, span.From), later((*s)[last].To, span.To)}
		return
	}
	if *s = append(*s, span); len(*s) > remembered {
		(*s)[1].From = (*s)[0].From
		*s = (*s)[1:]
	}
}

// end closes a span that was left open.
func (s spans) end(at time.Time) {
	if last := len(s) - 1; last >= 0 && s[last].To.Equal(endless) {
		s[last].To = at
	}
}

func (s spans) meeting(span Span) (Span, bool) {
	for _, one := range s {
		if one.overlaps(span) {
			return one, true
		}
	}
	return Span{}, false
}
