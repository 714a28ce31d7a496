package judge

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// This file says what the faults on the subject's link can explain, and for how long.

// WatchFault is a fault on the subject's watches of one resource. It may be another scenario's.
type WatchFault struct {
	Of   scenario.Watched  `json:"of"`
	Then scenario.WatchEnd `json:"then"`
	// At is when it held events back.
	At Interval `json:"at"`
	// Resumed is when the subject had its watches back, if it did.
	Resumed *time.Duration `json:"resumed,omitempty"`
	// Watches counts those that it held or ended, and Pages the pages of lists that it cut short.
	Watches int `json:"watches"`
	Pages   int `json:"pages,omitempty"`
	// FailedReads counts the reads of the scenario's nodes that got 500 meanwhile.
	FailedReads int `json:"failedReads,omitempty"`
}

// WriteFault is a fault on the subject's writes to pods.
type WriteFault struct {
	Kind scenario.Mishap `json:"kind"`
	At   Interval        `json:"at"`
	// Hits is empty if no write met it.
	Hits []Hit `json:"hits,omitempty"`
	// Foreign means that it was for another scenario's pods. It still holds up a subject that has few workers.
	Foreign bool `json:"foreign,omitempty"`
}

// Hit is the writes to pods of one name that met a fault, from the first to the last.
type Hit struct {
	Name   string   `json:"name"`
	At     Interval `json:"at"`
	Writes int      `json:"writes"`
	// NoDelete means that none of them would have removed the pod.
	NoDelete bool `json:"noDelete,omitempty"`
}

const (
	// resyncAllowance is the least time that a subject has to watch again.
	resyncAllowance = 10 * time.Second
	// client-go waits up to firstRelist before it lists again, and twice as long each time, up to slowestRelist.
	firstRelist, slowestRelist = 1600 * time.Millisecond, time.Minute
)

// gap is a watch fault that took effect, and when the subject must have caught up.
type gap struct {
	WatchFault
	caughtUp time.Duration
}

func (g gap) broken() bool { return g.Then != scenario.WatchResumes }

// linkTiming is what the faults in a history kept from the subject.
type linkTiming struct {
	gaps   []gap
	writes []WriteFault
	// A change to a pod, or to a node or a device, within one of these may stay unknown to the subject until its end.
	podsHidden, nodesHidden, hidden spans
	// nodesUnwatched is the part of nodesHidden in which no watch could have shown the change.
	nodesUnwatched spans
	// waiting is when the subject may rightly do nothing.
	waiting spans
}

// soundLink is shared by all histories with no fault on the link.
var soundLink linkTiming

func linkTimingOf(h History, slack time.Duration) *linkTiming {
	if len(h.WatchFaults)+len(h.WriteFaults) == 0 {
		return &soundLink
	}
	l := &linkTiming{writes: h.WriteFaults}
	patience := map[scenario.Watched]time.Duration{}
	for _, f := range h.WatchFaults {
		if f.Watches == 0 {
			continue
		}
		g := gap{f, f.At.To}
		if g.broken() {
			patience[f.Of] = min(max(2*patience[f.Of], firstRelist), slowestRelist)
			if g.caughtUp += max(h.stretch().of(resyncAllowance), patience[f.Of]); f.Resumed != nil {
				g.caughtUp = min(g.caughtUp, *f.Resumed)
			}
		}
		// An event on its way is caught too. Its way takes well under half the slack: see SlackFor.
		if hides := (Interval{f.At.From - slack/2, g.caughtUp}); f.Of == scenario.WatchedPods {
			l.podsHidden = append(l.podsHidden, hides)
		} else {
			l.nodesHidden = append(l.nodesHidden, hides)
		}
		l.gaps, l.waiting = append(l.gaps, g), append(l.waiting, Interval{f.At.From, g.caughtUp + slack})
	}
	l.nodesUnwatched = merged(slices.Clone(l.nodesHidden))
	for _, f := range h.WriteFaults {
		if !f.Kind.Blocks() || len(f.Hits) == 0 {
			continue
		}
		// Whoever waits for a reply hears of nothing else.
		first := slices.MinFunc(f.Hits, func(a, b Hit) int { return cmp.Compare(a.At.From, b.At.From) }).At.From
		hides := Interval{first - slack, f.At.To}
		if f.Kind == scenario.Throttle {
			hides.To += scenario.RetryAfter
		}
		l.podsHidden, l.nodesHidden = append(l.podsHidden, hides), append(l.nodesHidden, hides)
		l.waiting = append(l.waiting, Interval{first, hides.To + slack})
	}
	l.hidden = merged(slices.Concat(l.podsHidden, l.nodesHidden))
	l.podsHidden, l.nodesHidden, l.waiting = merged(l.podsHidden), merged(l.nodesHidden), merged(l.waiting)
	return l
}

// learned widens the time of a change to when the subject may first have heard of it.
func (s spans) learned(at Interval) Interval { return Interval{at.From, s.endFrom(at.To)} }

func (f WriteFault) hit(name string) (Hit, bool) {
	if i := slices.IndexFunc(f.Hits, func(h Hit) bool { return h.Name == name }); i >= 0 && !f.Foreign {
		return f.Hits[i], true
	}
	return Hit{}, false
}

// withDelayed adds the arrival of a delayed delete that was sent when the pod could go. No subject can call one back.
func (p *life) withDelayed(may spans) spans {
	for _, f := range p.timing.link.writes {
		if hit, ok := f.hit(p.Name); ok && f.Kind == scenario.Delay && !hit.NoDelete && may.overlaps(hit.At) {
			may = merged(append(may, Interval{f.At.To, f.At.To + p.timing.slack}))
		}
	}
	return may
}

// faultInVain names a fault of the scenario's that met nothing, if there is one.
func (h History) faultInVain() string {
	for _, f := range h.WatchFaults {
		if f.Watches == 0 {
			return fmt.Sprintf("the subject had no watch of %s open at %s", f.Of, clock(f.At.From))
		}
	}
	for _, f := range h.WriteFaults {
		if len(f.Hits) == 0 && !f.Foreign {
			return fmt.Sprintf("no write of the subject's met it between %s and %s", clock(f.At.From), clock(f.At.To))
		}
	}
	return ""
}

// crowdedOut reports whether a fault of the scenario's met no write while another's may have kept the subject's only worker.
func (h History) crowdedOut() bool {
	return slices.ContainsFunc(h.WriteFaults, func(own WriteFault) bool {
		return !own.Foreign && len(own.Hits) == 0 && slices.ContainsFunc(h.WriteFaults, func(other WriteFault) bool {
			return other.Foreign && other.Kind.Blocks() && len(other.Hits) > 0 && !other.At.intersect(own.At).empty()
		})
	})
}

// forPod adds to the refusals those that the link gave to a pod of that name, or to the look at its node.
func (t timing) forPod(name string) timing {
	var more []Interval
	for _, g := range t.link.gaps {
		if g.FailedReads > 0 {
			more = append(more, g.At)
		}
	}
	for _, f := range t.link.writes {
		if hit, ok := f.hit(name); ok && f.Kind != scenario.Kill {
			more = append(more, Interval{hit.At.From, f.At.To})
		}
	}
	if len(more) > 0 {
		t.refusals = append(more, t.refusals...)
		slices.SortFunc(t.refusals, func(a, b Interval) int { return cmp.Compare(a.From, b.From) })
	}
	return t
}
