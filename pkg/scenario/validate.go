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

// validator walks the steps, keeping the state that they have built so far.
type validator struct {
	problems problems
	// step and position say what is being checked.
	step     int
	position Position
	at       time.Duration

	pods     map[string]podState
	nodes    map[string]nodeState
	podCount int
	// tainted has every key that a node has been given.
	tainted              map[nodeKey]bool
	restartEnd, faultEnd time.Duration
}

func (v *validator) fail(path, format string, args ...any) {
	if !v.problems.full() {
		v.problems.add(problem{position: v.position, step: v.step, path: path, message: fmt.Sprintf(format, args...)})
	}
}

func (s Scenario) problems() problems {
	v := validator{position: s.Position, pods: map[string]podState{}, nodes: map[string]nodeState{}, tainted: map[nodeKey]bool{}}
	v.header(s)
	if len(s.Steps) > maxSteps {
		v.fail("steps", tooManySteps, len(s.Steps), maxSteps)
		return v.problems
	}
	for i, step := range s.Steps {
		if v.problems.full() {
			return v.problems
		}
		v.step = i + 1
		v.time(step.At, s.Until)
		v.action(step.Action)
	}
	v.step = 0
	v.expectations(s.Expect)
	return v.problems
}

func (v *validator) header(s Scenario) {
	v.name("name", "scenario", s.Name)
	if !utf8.ValidString(s.Description) {
		v.fail("description", "the description is not UTF-8")
	}
	for i, link := range s.Links {
		if u, err := url.Parse(link); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" ||
			!utf8.ValidString(link) || strings.ContainsFunc(link, unicode.IsControl) {
			v.fail("links."+strconv.Itoa(i), "the link %s is not a web address; start it with https://", quote(link))
		}
	}
	if len(s.Requirements) > maxListed {
		v.fail("requirements", "there are more requirements than the limit of %d", maxListed)
	} else {
		for i, id := range s.Requirements {
			if slices.Contains(s.Requirements[:i], id) {
				v.fail("requirements."+strconv.Itoa(i), "the requirement %s is listed twice; remove one", quote(id))
			}
		}
	}
	if len(s.Steps) == 0 {
		v.fail("steps", "a scenario needs at least one step")
	}
	v.span("until", s.Until, 1)
}

// span checks a length of time whose least value is 0 or 1 ns.
func (v *validator) span(field string, span, least time.Duration) {
	switch {
	case span < 0:
		v.fail(field, "%s is %s; it cannot be negative", field, formatDuration(span))
	case span < least:
		v.fail(field, "%s must be more than 0s", field)
	case span > maxDuration:
		v.fail(field, "%s is %s, more than the limit of %s", field, formatDuration(span), formatDuration(maxDuration))
	}
}

func (v *validator) time(at, until time.Duration) {
	switch {
	case at < 0:
		v.fail("at", "at is %s, before the scenario starts; for a taint that is older, use timeAdded", formatDuration(at))
	case at > until && until > 0:
		v.fail("at", "at %s is after until (%s), so the step would never run; raise until", formatDuration(at), formatDuration(until))
		return
	case at < v.at:
		v.fail("at", "at %s is earlier than the step before it (%s); list steps in time order, counted from the start", formatDuration(at), formatDuration(v.at))
	}
	v.at = max(at, 0)
}

func (v *validator) expectations(expectations []Expectation) {
	seen := make(map[string]bool, len(expectations))
	for _, e := range expectations {
		if v.problems.full() {
			return
		}
		v.position = e.Position
		name, suffix, _ := strings.Cut(e.Pod, "#")
		nth, _ := strconv.Atoi(suffix)
		switch pod, known := v.pods[name]; {
		case !known:
			v.fail("", "expect names %s, which no step creates; %s", quote(e.Pod), v.suggestPod(name))
		case e.Pod != PodLabel(name, nth) || nth > pod.uses:
			v.fail("", "expect names %s, but the last pod of that name is %s; the first has no number", quote(e.Pod), quote(PodLabel(name, pod.uses)))
		case seen[e.Pod]:
			v.fail("", "expect names %s twice; remove one", quote(e.Pod))
		case !e.Kept && e.At < 0:
			v.fail("", "expect for %s is %s, before the scenario starts", quote(e.Pod), formatDuration(e.At))
		}
		seen[e.Pod] = true
	}
}

func (v *validator) suggestPod(name string) string {
	return didYouMean(name, slices.Sorted(maps.Keys(v.pods)), "create it first with createPod")
}
