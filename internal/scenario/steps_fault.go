package scenario

import "time"

// RestartController kills the subject and starts it again after Down.
type RestartController struct {
	Down time.Duration
	// NodeLifecycle stops that controller too. It comes back once the subject is at work.
	NodeLifecycle bool
}

func (RestartController) Kind() string { return "restartController" }

func (a RestartController) form(f *form) Action {
	f.span("down", &a.Down, object.optional)
	f.flag("nodeLifecycle", &a.NodeLifecycle)
	return a
}

func (a RestartController) apply(s *State) {
	s.span("down", a.Down, 0)
	s.afterLinkFault()
	s.begin("restart", a.Down, &s.Outages)
}

// APIFault makes the API server refuse to delete the scenario's pods for a
// while. The scenario's own steps are exempt.
type APIFault struct{ RefuseDeletes time.Duration }

func (APIFault) Kind() string { return "apiFault" }

func (a APIFault) form(f *form) Action {
	f.span("refuseDeletes", &a.RefuseDeletes, object.required)
	return a
}

func (a APIFault) apply(s *State) {
	s.span("refuseDeletes", a.RefuseDeletes, 1)
	s.begin("API fault", a.RefuseDeletes, &s.Refusals)
}

// begin adds a fault to those of its kind, the last of which must be over.
func (s *State) begin(kind string, length time.Duration, spans *[]Span) {
	if n := len(*spans); n > 0 && s.Now < (*spans)[n-1].To {
		s.fail("at", "the previous %s lasts until %s; move this one after it", kind, formatDuration((*spans)[n-1].To))
	}
	*spans = append(*spans, Span{s.Now, s.Now + min(length, maxDuration)})
}
