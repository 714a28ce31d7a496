package scenario

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const tooManySteps = "%d steps are more than the limit of %d; split the scenario"

// Validate reports all that would keep the scenario from being played as
// written: what the API server would refuse, and steps that make no sense
// after those before them. The error has one problem to a line.
func (s Scenario) Validate() error { return s.problems().err() }

func (s *State) fail(path, format string, args ...any) {
	if s.checking && !s.problems.full() {
		s.problems.add(problem{position: s.position, step: s.step, path: path, message: fmt.Sprintf(format, args...)})
	}
}

func (s Scenario) problems() problems {
	state := State{checking: true, position: s.Position}
	state.header(s)
	if len(s.Steps) > maxSteps {
		state.fail("steps", tooManySteps, len(s.Steps), maxSteps)
		return state.problems
	}
	for i, step := range s.Steps {
		if state.problems.full() {
			return state.problems
		}
		state.step = i + 1
		state.time(step.At, s.Until)
		switch {
		case step.Action == nil:
			state.fail("", "the step does nothing; add one of %s", strings.Join(actionKinds, ", "))
		case !isAction(step.Action):
			state.fail("", "a step holds its action by value, not as %T", step.Action)
		default:
			state.change = Change{}
			step.Action.apply(&state)
		}
	}
	state.step = 0
	state.expectations(s.Expect)
	return state.problems
}

func (s *State) header(of Scenario) {
	s.name("name", "scenario", of.Name)
	if !utf8.ValidString(of.Description) {
		s.fail("description", "the description is not UTF-8")
	}
	for i, link := range of.Links {
		if u, err := url.Parse(link); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" ||
			!utf8.ValidString(link) || strings.ContainsFunc(link, unicode.IsControl) {
			s.fail("links."+strconv.Itoa(i), "the link %s is not a web address; start it with https://", quote(link))
		}
	}
	if len(of.Requirements) > maxListed {
		s.fail("requirements", "there are more requirements than the limit of %d", maxListed)
	} else {
		for i, id := range of.Requirements {
			if slices.Contains(of.Requirements[:i], id) {
				s.fail("requirements."+strconv.Itoa(i), "the requirement %s is listed twice; remove one", quote(id))
			}
		}
	}
	for _, setting := range of.Settings {
		if err := setting.Check(); err != nil {
			s.fail("settings."+setting.Name, "the setting %s %v", setting.Name, err)
		}
	}
	if len(of.Steps) == 0 {
		s.fail("steps", "a scenario needs at least one step")
	}
	s.span("until", of.Until, 1)
}

// span checks a length of time whose least value is 0 or 1 ns.
func (s *State) span(field string, span, least time.Duration) {
	switch {
	case span < 0:
		s.fail(field, "%s is %s; it cannot be negative", field, formatDuration(span))
	case span < least:
		s.fail(field, "%s must be more than 0s", field)
	case span > maxDuration:
		s.fail(field, "%s is %s, more than the limit of %s", field, formatDuration(span), formatDuration(maxDuration))
	}
}

func (s *State) time(at, until time.Duration) {
	switch {
	case at < 0:
		s.fail("at", "at is %s, before the scenario starts; for a taint that is older, use timeAdded", formatDuration(at))
	case at > until && until > 0:
		s.fail("at", "at %s is after until (%s), so the step would never run; raise until", formatDuration(at), formatDuration(until))
		return
	case at < s.Now:
		s.fail("at", "at %s is earlier than the step before it (%s); list steps in time order, counted from the start", formatDuration(at), formatDuration(s.Now))
	}
	s.Now = max(at, 0)
}

func (s *State) expectations(expectations []Expectation) {
	seen := make(map[string]bool, len(expectations))
	for _, e := range expectations {
		if s.problems.full() {
			return
		}
		s.position = e.Position
		name, suffix, _ := strings.Cut(e.Pod, "#")
		nth, _ := strconv.Atoi(suffix)
		switch pod, known := s.named[name]; {
		case !known:
			s.fail("", "expect names %s, which no step creates; %s", quote(e.Pod), s.suggestPod(name))
		case e.Pod != PodLabel(name, nth) || nth > pod.Generation:
			s.fail("", "expect names %s, but the last pod of that name is %s; the first has no number", quote(e.Pod), quote(PodLabel(name, pod.Generation)))
		case seen[e.Pod]:
			s.fail("", "expect names %s twice; remove one", quote(e.Pod))
		case !e.Kept && e.At < 0:
			s.fail("", "expect for %s is %s, before the scenario starts", quote(e.Pod), formatDuration(e.At))
		}
		seen[e.Pod] = true
	}
}

func (s *State) suggestPod(name string) string {
	return didYouMean(name, slices.Sorted(maps.Keys(s.named)), "create it first with createPod")
}
