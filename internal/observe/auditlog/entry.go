package auditlog

import (
	"bytes"
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evictcheck/evictcheck/internal/observe"
)

// entry is an audit Event, in the API server's own form or a cloud's.
type entry struct {
	kind, stage, verb, uri string
	by                     observe.Actor
	ref                    objectRef
	code                   int
	received, completed    time.Time
	bodies
	// cut means that its end is missing.
	cut bool
	gke *gkeEntry
}

type objectRef struct {
	Group       string           `json:"apiGroup"`
	Resource    observe.Resource `json:"resource"`
	Subresource string           `json:"subresource"`
	Namespace   string           `json:"namespace"`
	Name        string           `json:"name"`
}

func (e *entry) reads() bool { return e.verb == "get" || e.verb == "list" || e.verb == "watch" }

// take keeps a member. The names with a capital are the columns of AKS's tables, which may hold an object as a string.
func (e *entry) take(name []byte, value jsontext.Value) {
	switch string(name) {
	case "kind":
		e.kind = stringIn(value)
	case "stage", "Stage":
		e.stage = stringIn(value)
	case "verb", "Verb":
		e.verb = stringIn(value)
	case "requestReceivedTimestamp", "RequestReceivedTime":
		e.received = timeIn(value)
	case "stageTimestamp", "StageReceivedTime":
		e.completed = timeIn(value)
	case "protoPayload", "timestamp", "operation":
		e.gke = e.gke.with(name, value)
	case "metadata", "spec", "status", "involvedObject", "regarding", "reason", "message", "note", "source",
		"reportingComponent", "reportingController", "eventTime", "firstTimestamp", "lastTimestamp", "deprecatedLastTimestamp":
		separator := byte(',')
		if len(e.members) == 0 {
			separator = '{'
		}
		e.members = append(append(append(append(e.members, separator, '"'), name...), '"', ':'), value...)
	}
	if e.reads() || e.ref.Resource != "" && !e.ref.matters() {
		return
	}
	switch string(name) {
	case "requestURI", "RequestUri":
		e.uri = stringIn(value)
	case "user", "User":
		var user struct {
			Name string `json:"username"`
		}
		parse(unwrapped(value), &user)
		e.by.User = user.Name
	case "userAgent", "UserAgent":
		e.by.Agent = stringIn(value)
	case "objectRef", "ObjectRef":
		parse(unwrapped(value), &e.ref)
	case "responseStatus", "ResponseStatus":
		var status struct {
			Code int `json:"code"`
		}
		parse(unwrapped(value), &status)
		e.code = status.Code
	case "requestObject", "RequestObject":
		e.request = append(e.request[:0], unwrapped(value)...)
	case "responseObject", "ResponseObject":
		e.response = append(e.response[:0], unwrapped(value)...)
	}
}

// bindings is the older way to bind a pod.
const bindings observe.Resource = "bindings"

func (r objectRef) matters() bool {
	switch r.Resource {
	case observe.Pods, observe.Nodes, bindings:
		return r.Group == ""
	case observe.Leases:
		return r.Group == "coordination.k8s.io" || r.Group == ""
	case observe.Slices, observe.Claims, observe.Rules:
		return r.Group == "resource.k8s.io"
	}
	return false
}

// takeEntry spools what an entry shows, or else only that the log was being written then.
func (f *file) takeEntry(e *entry) error {
	if e.verb == "" {
		return nil
	}
	span := observe.Span{From: cmp.Or(e.received, e.completed), To: cmp.Or(e.completed, e.received)}
	if span.To.IsZero() && e.cut && len(f.undated) < maxWaiting {
		f.undated = append(f.undated, f.sightingsOf(e, span)...)
	}
	if span.From.IsZero() || span.To.Before(span.From) {
		if !e.cut {
			f.timeless++
		}
		return nil
	}
	if err := f.dateCut(span.To); err != nil {
		return err
	}
	if f.known, f.last = f.known+1, span.To; f.logged.From.IsZero() || span.To.Before(f.logged.From) {
		f.logged.From = span.To
	}
	if span.To.After(f.logged.To) {
		f.logged.To = span.To
	}
	sightings := f.sightingsOf(e, span)
	if len(sightings) == 0 && span.To.Sub(f.tick).Abs() >= tickEvery {
		sightings = []observe.Sighting{{Span: observe.Span{From: span.To, To: span.To}}}
	}
	for _, s := range sightings {
		f.tick = s.From
		if err := f.sightings.Add(s.From, s); err != nil {
			return spoolError{err}
		}
	}
	return nil
}

// dateCut puts entries that have lost their times between their neighbours. At a file's end, next is zero.
func (f *file) dateCut(next time.Time) error {
	const unbounded = time.Minute // too wide for any verdict
	if len(f.undated) == 0 || next.IsZero() && f.last.IsZero() {
		return nil
	}
	span := observe.Span{From: cmp.Or(f.last, next.Add(-unbounded)), To: cmp.Or(next, f.last.Add(unbounded))}
	if span.To.Before(span.From) {
		span.From, span.To = span.To, span.From
	}
	for _, s := range f.undated {
		if s.Span = span; s.Resource == observe.Leases {
			continue
		}
		if err := f.sightings.Add(s.From, s); err != nil {
			return spoolError{err}
		}
	}
	f.undated = nil
	return nil
}

// spoolError is no fault of the input.
type spoolError struct{ error }

var verbs = map[string]observe.Verb{
	"create": observe.Created, "update": observe.Updated, "patch": observe.Updated, "delete": observe.Deleted, "deletecollection": observe.Deleted,
	"update/status": observe.StatusSet, "patch/status": observe.StatusSet, "create/binding": observe.Bound, "create/eviction": observe.Evicted,
}

func (f *file) sightingsOf(e *entry, span observe.Span) []observe.Sighting {
	ref := e.ref
	if ref.Resource == bindings {
		ref.Resource, ref.Subresource = observe.Pods, "binding"
	}
	s := observe.Sighting{
		Span: span, Resource: ref.Resource, Verb: verbs[strings.TrimSuffix(e.verb+"/"+ref.Subresource, "/")], Namespace: ref.Namespace, Name: ref.Name, By: e.by,
	}
	_, query, _ := strings.Cut(e.uri, "?")
	switch {
	case !e.ref.matters() || s.Verb == 0 || e.stage == "RequestReceived" || e.stage == "ResponseStarted":
		return nil
	case ref.Resource == observe.Leases && ref.Namespace+"/"+ref.Name != f.Lease:
		return nil
	case strings.Contains(query, "dryRun=") || (s.Verb == observe.Deleted || s.Verb == observe.Evicted) && isDryRun(e.request):
		return nil
	case e.code >= http.StatusMultipleChoices:
		if s.Resource != observe.Pods || s.Verb < observe.StatusSet || s.Verb == observe.Bound || s.Name == "" ||
			e.code == http.StatusNotFound || e.code == http.StatusConflict {
			return nil
		}
		if s.Verb == observe.Deleted && e.code == http.StatusGatewayTimeout {
			s.Verb = observe.TimedOut
		} else {
			s.Verb = observe.Refused
		}
		return []observe.Sighting{s}
	case e.stage == "Panic" || e.cut && e.code == 0 && s.Verb >= observe.Deleted:
		s.Verb = observe.Updated // It may or may not have been carried out.
		return []observe.Sighting{s}
	case e.verb == "deletecollection":
		return collection(s, e.response, query)
	}
	if !describe(&s, e) || s.Name == "" {
		return nil
	}
	return []observe.Sighting{s}
}

func isDryRun(request []byte) bool {
	type options struct {
		DryRun []string `json:"dryRun"`
	}
	var body struct {
		options
		Eviction options `json:"deleteOptions"`
	}
	return bytes.Contains(request, []byte(`"dryRun"`)) && parse(request, &body) && len(body.DryRun)+len(body.Eviction.DryRun) > 0
}

// collection is a delete for each object in the reply, which has them as they were before.
func collection(s observe.Sighting, response []byte, query string) (each []observe.Sighting) {
	var list struct {
		Kind  string `json:"kind"`
		Items []struct {
			observe.Meta `json:"metadata"`
		} `json:"items"`
	}
	if !parse(response, &list) || !strings.HasSuffix(list.Kind, "List") {
		if !strings.Contains(query, "Selector=") && s.Resource == observe.Pods {
			s.Object, s.Partial = &observe.Object{}, true
		}
		return []observe.Sighting{s}
	}
	for _, item := range list.Items {
		s.Name = item.Name
		each = append(each, s)
	}
	return each
}

// describe gives a sighting the object as it was stored, or else as it was asked for. It reports whether the write can matter.
func describe(s *observe.Sighting, e *entry) bool {
	mentions := func(field string) bool {
		return bytes.Contains(e.request, []byte(field+`"`)) || bytes.Contains(e.request, []byte("/spec/"+field))
	}
	sent := len(e.request) > 0 && (e.request[0] == '{' || e.request[0] == '[')
	s.SetsTaints = s.Resource == observe.Nodes && s.Verb == observe.Updated && (!sent || e.verb == "update" || mentions("taints"))
	s.OwnGrace = s.Verb == observe.Deleted && sent && !mentions("gracePeriodSeconds") && !strings.Contains(e.uri, "gracePeriodSeconds=")
	o := &observe.Object{}
	switch {
	case s.Verb == observe.Bound:
		var binding struct {
			observe.Meta `json:"metadata"`
			Target       struct {
				Name string `json:"name"`
			} `json:"target"`
		}
		if !parse(e.request, &binding) || binding.Target.Name == "" {
			return true
		}
		o.Name, o.Spec.NodeName, s.Partial = binding.Name, binding.Target.Name, true
	case s.Verb == observe.Evicted:
		return true
	case parse(e.response, o) && o.Name != "":
	case s.Verb == observe.Deleted || !sent:
		return true
	case s.Verb == observe.Updated && s.Resource == observe.Nodes && !s.SetsTaints:
		return false
	case s.Verb == observe.Updated && s.Resource == observe.Pods: // Admission may add to the tolerations that it asks for.
		return e.verb == "update" || mentions("tolerations")
	default:
		if *o = (observe.Object{}); !parse(e.request, o) {
			return true
		}
		s.Partial, o.Version = true, ""
	}
	o.Trim(s.Resource)
	s.Object, s.Name = o, cmp.Or(s.Name, o.Name)
	o.Name, o.Namespace = "", "" // The sighting has them.
	return true
}
