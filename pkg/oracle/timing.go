package oracle

import "time"

const (
	// timestampGrain is the fraction that the API drops from a timestamp, so a deadline may open that much early.
	timestampGrain = time.Second
	// retryAllowance is the least time that a subject has to try again once the API stops refusing.
	retryAllowance = 10 * time.Second
)

// timing is how much uncertainty a judgement allows for.
type timing struct {
	slack time.Duration
	// grain is how far a timestamp may be from the instant that it stands for.
	grain    time.Duration
	outages  []Outage
	refusals []Interval
}

func timingOf(h History) timing {
	return timing{
		slack:    h.Conditions.Slack,
		grain:    timestampGrain + h.Conditions.ClockError,
		outages:  h.Outages,
		refusals: h.Refusals,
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
	return ended.From-began.To <= t.slack || t.downtime(t.slack).endFrom(began.To+t.slack) >= ended.From
}

// pauses is when nothing can be asked of a subject whose first delete could come at firstTry.
func (t timing) pauses(firstTry time.Duration) spans {
	paused := t.downtime(t.slack)
	failingSince := Never
	for _, refusal := range t.refusals {
		if firstTry > refusal.To {
			continue
		}
		failingSince = min(failingSince, max(firstTry, refusal.From))
		// A back-off that doubles may wait as long again as it has been failing.
		backOff := max(retryAllowance, refusal.To-failingSince)
		paused = append(paused, Interval{refusal.From, refusal.To + backOff + t.slack})
	}
	return merged(paused)
}
