package spool

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func TestValuesComeBackInOrder(t *testing.T) {
	type value struct {
		Second, Serial int
		Padding        string
	}
	for _, count := range []int{0, 100, 3 * runBytes / 4000} {
		var s Sorted[value]
		for i := range count {
			second := rand.IntN(50) - 25
			if err := s.Add(time.Unix(int64(second), 0), value{second, i, strings.Repeat("x", 4000)}); err != nil {
				t.Fatal(err)
			}
		}
		for range 2 {
			seen, last := 0, value{Second: -99}
			err := s.Each(func(v value) error {
				if v.Second < last.Second || v.Second == last.Second && v.Serial <= last.Serial {
					t.Fatalf("%d/%d came after %d/%d", v.Second, v.Serial, last.Second, last.Serial)
				}
				seen, last = seen+1, v
				return nil
			})
			if err != nil || seen != count || (count > 100) != (len(s.ends) > 2) {
				t.Errorf("%d of %d came back from %d runs: %v", seen, count, len(s.ends), err)
			}
		}
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	}
}
