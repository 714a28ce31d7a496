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
	link     *linkTiming
	// shared means that others may write, and lifecycle that node lifecycle runs.
	shared, lifecycle bool
	recoveryWait      Interval
	upSince           *time.Duration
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
		upSince:      h.UpSince,
	}
}

// asStamped widens an instant to what its timestamp might say.
func (t timing) asStamped(at Interval) Interval {
	return Interval{at.From - t.grain, at.To + t.skew()}
}

func (t timing) skew() time.Duration { return max(t.grain-timestampGrain, 0) }

// mayGoUnseen reports whether a subject could miss a state of a node's that held from one change to another.
func (t timing) mayGoUnseen(began, ended Interval) bool {
	return t.mayGoUnseenBehind(t.link.nodesHidden, began, ended)
}

func (t timing) mayGoUnseenBehind(hidden spans, began, ended Interval) bool {
	return ended.From-hidden.endFrom(began.To) <= t.slack || t.downUntil(began.To+t.slack) >= ended.From
}

// missedUntil reports whether an outage may have kept a change from the subject, and until when.
func (t timing) missedUntil(change Interval) (back time.Duration, away bool) {
	i := sort.Search(len(t.outages), func(i int) bool { return t.outages[i].Ready >= change.From })
	if i == len(t.outages) || t.outages[i].Killed > change.To+t.slack {
		return longAgo, false
	}
	return t.outages[i].Ready, true
}

// downUntil is the end of the outages, each with the slack, that run on from at; or at.
func (t timing) downUntil(at time.Duration) time.Duration {
	i := sort.Search(len(t.outages), func(i int) bool { return t.outages[i].Ready+t.slack >= at })
	for ; i < len(t.outages) && t.outages[i].Killed <= at; i++ {
		at = max(at, t.outages[i].Ready+t.slack)
	}
	return at
}

const (
	// MinSlack is the slack on an idle machine and in virtual time, and what a scenario's author can be taken to have allowed for.
	MinSlack = 1500 * time.Millisecond
	// MaxSlack keeps a subject that is always 5 s late from ever passing.
	MaxSlack = 3 * time.Second
)

// SlackFor is the slack that a delay from a write to a watch calls for, before
// the bounds: an eviction takes an event and up to three requests.
func SlackFor(worstProbe time.Duration) time.Duration { return 500*time.Millisecond + 4*worstProbe }

// stretch is the factor by which a run's times were lengthened. Zero is none.
type stretch int

func (s stretch) of(allowance time.Duration) time.Duration {
	return allowance * time.Duration(max(s, 1))
}

func (h History) stretch() stretch { return stretch(h.Conditions.Stretch) }
