package judge

import (
	"sort"
	"time"
)

// timestampGrain is the fraction that the API drops from a timestamp, so a deadline may open that much early.
const timestampGrain = time.Second

// timing is how much uncertainty a judgement allows for.
type timing struct {
	slack time.Duration
	// grain is how far a timestamp may be from the instant that it stands for.
	grain    time.Duration
	outages  []Outage
	refusals []Interval
	link     linkTiming
	// trusting means that the subject acts on its caches, however far the link has kept them behind.
	trusting bool
	// shared means that others may write, and lifecycle that node lifecycle runs.
	shared, lifecycle bool
	recoveryWait      Interval
	// until and end are the history's.
	until, end time.Duration
	stretch    stretch
}

func timingOf(h History) timing {
	return timing{
		slack:     h.Conditions.Slack,
		grain:     timestampGrain + h.Conditions.ClockError,
		outages:   h.Outages,
		refusals:  h.Refusals,
		link:      linkTimingOf(h, h.Conditions.Slack),
		shared:    h.Conditions.Shared,
		lifecycle: h.Conditions.NotReadyAllowance > 0,
		until:     h.Until,
		end:       h.End,
		stretch:   h.stretch(),

		recoveryWait: h.Conditions.RecoveryWait,
	}
}

// asStamped widens an instant to what its timestamp might say.
func (t timing) asStamped(at Interval) Interval {
	return Interval{at.From - t.grain, at.To + t.skew()}
}

func (t timing) skew() time.Duration { return max(t.grain-timestampGrain, 0) }

// downtime is every outage, each followed by an allowance.
func (t timing) downtime(allowance time.Duration) spans {
	var down spans
	for _, outage := range t.outages {
		down = append(down, Interval{outage.Killed, outage.Ready + allowance})
	}
	return merged(down)
}

// mayGoUnseen reports whether a subject could miss a state that held from one change to another.
func (t timing) mayGoUnseen(began, ended Interval) bool {
	return ended.From-t.link.hidden.endFrom(began.To) <= t.slack || t.downUntil(began.To+t.slack) >= ended.From
}

// downUntil is the end of the outages, each with the slack, that run on from at; or at.
func (t timing) downUntil(at time.Duration) time.Duration {
	i := sort.Search(len(t.outages), func(i int) bool { return t.outages[i].Ready+t.slack >= at })
	for ; i < len(t.outages) && t.outages[i].Killed <= at; i++ {
		at = max(at, t.outages[i].Ready+t.slack)
	}
	return at
}
