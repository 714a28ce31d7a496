package judge

import "time"

// stretch is the factor by which a run's times were lengthened. Zero is none.
type stretch int

func (s stretch) of(allowance time.Duration) time.Duration {
	return allowance * time.Duration(max(s, 1))
}

func (h History) stretch() stretch { return stretch(h.Conditions.Stretch) }
