package cluster

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestClockIsBracketed(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct {
		// Replies come from servers that are this far ahead, in turn.
		ahead                []time.Duration
		out, back, maxMargin time.Duration
	}{
		{[]time.Duration{0}, ms, ms, 70 * ms},
		{[]time.Duration{time.Hour + 437*ms}, ms, ms, 70 * ms},
		{[]time.Duration{-90*time.Second - 1*ms}, 200 * ms, ms, 250 * ms},
		{[]time.Duration{999 * ms}, ms, 200 * ms, 250 * ms},
		{[]time.Duration{0, 4 * time.Second}, ms, ms, 3 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			asked := 0
			offset, margin, err := MeasureClock(t.Context(), func(context.Context) (time.Time, error) {
				asked++
				time.Sleep(c.out)
				defer time.Sleep(c.back)
				return time.Now().Add(c.ahead[asked%len(c.ahead)]).Truncate(time.Second), nil
			})
			for _, ahead := range c.ahead {
				if err != nil || (offset-ahead).Abs() > margin || margin > c.maxMargin {
					t.Errorf("%v: measured %s, give or take %s: %v", c, offset, margin, err)
				}
			}
		})
	}
}
