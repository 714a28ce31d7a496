package main

import (
	"testing"
	"time"
)

func TestAStayExplainsOnlyEvictionsThatItMadeDue(t *testing.T) {
	at := func(seconds int64) time.Time { return time.Unix(1000+seconds, 0) }
	for _, c := range []struct {
		name    string
		stay    span
		evicted int64
		want    bool
	}{
		{"at the deadline", span{From: at(0)}, 10, true},
		{"early", span{From: at(0)}, 8, false},
		{"before the taint was lifted", span{From: at(0), To: at(12)}, 11, true},
		{"long after it was lifted", span{From: at(0), To: at(12)}, 14, false},
		{"at the deadline of a taint that had gone", span{From: at(0), To: at(4)}, 10, false},
	} {
		if got := due(c.stay, 10*time.Second, span{From: at(c.evicted), To: at(c.evicted)}); got != c.want {
			t.Errorf("%s: got %t, want %t", c.name, got, c.want)
		}
	}
}
