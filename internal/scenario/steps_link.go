package scenario

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Watched is a resource that the subject watches.
type Watched string

// The resources whose watches a step can disturb.
const (
	WatchedPods  Watched = "pods"
	WatchedNodes Watched = "nodes"
	// WatchedDevices stands in a step for the three that follow.
	WatchedDevices Watched = "devices"
	WatchedClaims  Watched = "resourceclaims"
	WatchedSlices  Watched = "resourceslices"
	WatchedRules   Watched = "devicetaintrules"
)

// OfDevices reports whether only an evictor for device taints needs the resource.
func (w Watched) OfDevices() bool { return w != WatchedPods && w != WatchedNodes }

// WatchEnd is what becomes of a watch when a fault lets go of it.
type WatchEnd string

// A watch that resumes delivers what was held. One that closes can be opened
// again where it stopped; one that expires cannot, so the subject must list again.
const (
	WatchResumes WatchEnd = "resume"
	WatchCloses  WatchEnd = "close"
	WatchExpires WatchEnd = "expire"
	// WatchRefused closes the watches, and answers 500 to the first try at a new one.
	WatchRefused WatchEnd = "refuse"
)

// Relists reports whether a subject may have to list again, and so never learn what it missed.
func (e WatchEnd) Relists() bool { return e == WatchExpires || e == WatchRefused }

// WatchFault holds back the subject's watches for Hold, and then lets go of them.
type WatchFault struct {
	// Of is empty for all of them.
	Of   Watched
	Hold time.Duration
	Then WatchEnd
	// Paged serves the lists that follow an expiry in short pages.
	Paged bool
	// ReadsFail answers 500 to reads of the scenario's nodes during the hold.
	ReadsFail bool
}

func (WatchFault) Kind() string { return "watchFault" }

// Resources lists those whose watches it disturbs.
func (a WatchFault) Resources() []Watched {
	switch a.Of {
	case "":
		return []Watched{WatchedPods, WatchedNodes, WatchedClaims, WatchedSlices, WatchedRules}
	case WatchedDevices:
		return []Watched{WatchedClaims, WatchedSlices, WatchedRules}
	default:
		return []Watched{a.Of}
	}
}

func (a WatchFault) form(f *form) Action {
	text(f, "of", &a.Of, object.optionalText)
	f.span("hold", &a.Hold, object.optional)
	text(f, "then", &a.Then, func(o object, name string) string { return cmp.Or(o.optionalText(name), string(WatchResumes)) })
	f.flag("paged", &a.Paged)
	f.flag("readsFail", &a.ReadsFail)
	return a
}

func (a WatchFault) apply(s *State) {
	if a.Of != "" {
		oneOf(s, "of", a.Of, WatchedPods, WatchedNodes, WatchedDevices)
	}
	oneOf(s, "then", a.Then, WatchResumes, WatchCloses, WatchExpires, WatchRefused)
	s.span("hold", a.Hold, 0)
	if a.Hold == 0 && a.Then == WatchResumes {
		s.fail("", "the fault does nothing; give it a hold, or then: %s or %s", WatchCloses, WatchExpires)
	}
	if a.Paged && a.Then != WatchExpires {
		s.fail("paged", "only an expired watch makes the subject list again; add then: %s", WatchExpires)
	}
	if a.ReadsFail && (a.Hold == 0 || a.Of != "" && a.Of != WatchedNodes) {
		s.fail("readsFail", "reads of nodes fail while their watch is held; give a hold, and of: %s", WatchedNodes)
	}
	s.beginLinkFault(a, a.Hold)
}

// Mishap is what a [WriteFault] does to a write.
type Mishap string

const (
	// Throttle answers 429, with a Retry-After of [RetryAfter].
	Throttle Mishap = "throttle"
	// ServerError answers 500.
	ServerError Mishap = "error"
	// Delay keeps a write from the API server until the fault ends.
	Delay Mishap = "delay"
	// Drop drops the connection before a write has arrived.
	Drop Mishap = "drop"
	// LoseReply applies a write, and drops the connection.
	LoseReply Mishap = "loseReply"
	// Kill applies the first write, kills the subject before the reply, and starts it again.
	Kill Mishap = "kill"
)

// RetryAfter is how long a throttled subject is asked to wait.
const RetryAfter = time.Second

// Blocks reports whether a write that meets it keeps its sender waiting, and so from other work.
func (m Mishap) Blocks() bool { return m == Throttle || m == Delay }

// WriteFault disturbs the subject's writes to the scenario's pods for a while.
type WriteFault struct {
	Fault Mishap
	For   time.Duration
	// DeletesOnly spares all but deletes and evictions.
	DeletesOnly bool
}

func (WriteFault) Kind() string { return "writeFault" }

func (a WriteFault) form(f *form) Action {
	text(f, "kind", &a.Fault, object.requiredText)
	f.span("for", &a.For, object.required)
	f.flag("deletesOnly", &a.DeletesOnly)
	return a
}

func (a WriteFault) apply(s *State) {
	oneOf(s, "kind", a.Fault, Throttle, ServerError, Delay, Drop, LoseReply, Kill)
	s.span("for", a.For, 1)
	s.beginLinkFault(a, a.For)
}

// LinkFault is a [WatchFault] or a [WriteFault], and when it holds.
type LinkFault struct {
	Span
	Action Action
}

// beginLinkFault keeps faults apart from restarts too: a subject that cannot start would be taken for one that does not work.
func (s *State) beginLinkFault(a Action, length time.Duration) {
	s.afterLinkFault()
	if n := len(s.Outages); n > 0 && s.Now < s.Outages[n-1].To {
		s.fail("at", "the previous restart lasts until %s; move this step after it", formatDuration(s.Outages[n-1].To))
	}
	s.LinkFaults = append(s.LinkFaults, LinkFault{Span{s.Now, s.Now + min(length, maxDuration)}, a})
}

func (s *State) afterLinkFault() {
	if n := len(s.LinkFaults); n > 0 && s.Now < s.LinkFaults[n-1].To {
		last := s.LinkFaults[n-1]
		s.fail("at", "the previous %s lasts until %s; move this step after it", last.Action.Kind(), formatDuration(last.To))
	}
}

func oneOf[T ~string](s *State, field string, value T, choices ...T) {
	if slices.Contains(choices, value) {
		return
	}
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	s.fail(field, "%s cannot be %s; %s", field, quote(string(value)), didYouMean(string(value), words, "use one of "+strings.Join(words, ", ")))
}
