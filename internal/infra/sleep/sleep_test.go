package sleep

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestASleepEndsWithItsTimeOrItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Minute, io.EOF)
		defer cancel()
		for _, c := range []struct {
			until, woke time.Duration
			want        error
		}{
			{-time.Second, 0, nil},
			{time.Second, time.Second, nil},
			{time.Hour, time.Minute, io.EOF},
			{time.Second, time.Minute, io.EOF},
		} {
			if err := Until(ctx, began.Add(c.until)); !errors.Is(err, c.want) || time.Since(began) != c.woke {
				t.Errorf("until %s: got %v at %s, want %v at %s", c.until, err, time.Since(began), c.want, c.woke)
			}
		}
	})
}
