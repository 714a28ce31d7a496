package auditlog

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/observe"
)

type dumpedKind struct {
	kind     string
	resource observe.Resource
}

// dumpOrder is that in which a dump's objects are played: what holds taints, what they reach, and what tells of that.
var dumpOrder = []dumpedKind{
	{"Node", observe.Nodes}, {"ResourceSlice", observe.Slices}, {"DeviceTaintRule", observe.Rules}, {"ResourceClaim", observe.Claims},
	{"Pod", observe.Pods}, {"Event", observe.Pods},
}

// takeObject spools an object of a dump, if it is of use.
func (f *file) takeObject(kind string, text []byte) error {
	rank := slices.IndexFunc(dumpOrder, func(k dumpedKind) bool { return k.kind == kind })
	if rank < 0 {
		return nil
	}
	s := observe.Sighting{Resource: dumpOrder[rank].resource, Verb: observe.Listed, Object: &observe.Object{}}
	var latest time.Time
	if kind == "Event" {
		latest = describeEvent(&s, text)
	} else if parse(text, s.Object) {
		latest, s.Namespace, s.Name = s.Object.LatestStamp(), s.Object.Namespace, s.Object.Name
		s.Object.Trim(s.Resource)
	} else {
		f.note("%s: passed over a %s that has a field of the wrong type", f.name, kind)
	}
	if f.known++; observe.Plausible(latest) && latest.After(f.dumpedAt) {
		f.dumpedAt = latest
	}
	if s.Name == "" {
		return nil
	}
	if err := f.dumped.Add(time.Unix(int64(rank), 0), s); err != nil {
		return spoolError{err}
	}
	return nil
}

// event is an Event of either API group.
type event struct {
	observe.Meta `json:"metadata"`
	Involved     corev1.ObjectReference `json:"involvedObject"`
	Regarding    corev1.ObjectReference `json:"regarding"`
	Reason       string                 `json:"reason"`
	Message      string                 `json:"message"`
	Note         string                 `json:"note"`
	Source       corev1.EventSource     `json:"source"`
	Component    string                 `json:"reportingComponent"`
	Controller   string                 `json:"reportingController"`
	At           time.Time              `json:"eventTime"`
	Last         time.Time              `json:"lastTimestamp"`
	FormerLast   time.Time              `json:"deprecatedLastTimestamp"`
}

var marksByReason = map[string]string{
	"TaintManagerEviction": observe.NodeMark, "DeviceTaintManagerEviction": observe.DeviceMark,
	"Preempted": observe.PreemptionMark, "Evicted": observe.KubeletMark,
}

// describeEvent names the sighting's pod if the Event tells of its removal, and returns the Event's time.
func describeEvent(s *observe.Sighting, text []byte) time.Time {
	var e event
	if !parse(text, &e) {
		return time.Time{}
	}
	at, about, mark := cmp.Or(e.Last, e.FormerLast, e.At, e.Created), cmp.Or(e.Involved, e.Regarding), marksByReason[e.Reason]
	// The evictors give the same reason when they call an eviction off.
	calledOff := strings.HasSuffix(e.Reason, "ManagerEviction") && !strings.HasPrefix(cmp.Or(e.Message, e.Note), "Marking for deletion")
	if about.Kind == "Pod" && mark != "" && !calledOff && observe.Plausible(at) {
		s.Verb, s.Span, s.Partial = observe.Reported, observe.Span{From: at, To: at}, true
		s.Namespace, s.Name, s.By.User = cmp.Or(about.Namespace, e.Namespace), about.Name, cmp.Or(e.Component, e.Controller, e.Source.Component)
		s.Object.UID = string(about.UID)
		s.Object.Status.Conditions = []observe.Condition{{Type: string(corev1.DisruptionTarget), Reason: mark, Since: at}}
	}
	return at
}
