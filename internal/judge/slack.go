package judge

import "time"

const (
	// MinSlack is the slack on an idle machine and in virtual time, and what a scenario's author can be taken to have allowed for.
	MinSlack = 1500 * time.Millisecond
	// MaxSlack keeps a subject that is always 5 s late from ever passing.
	MaxSlack = 3 * time.Second
)

// SlackFor is the slack that a delay from a write to a watch calls for, before
// the bounds: an eviction takes an event and up to three requests.
func SlackFor(worstProbe time.Duration) time.Duration { return 500*time.Millisecond + 4*worstProbe }
