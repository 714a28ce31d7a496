package main

import (
	"math/rand/v2"
	"testing"
)

func TestATieIsNoMissAndASlowSubjectIs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	sample := func(delay float64) (t tails) {
		for range spreadOver {
			t = append(t, 0.2+delay+0.05*random.ExpFloat64())
		}
		return t
	}
	for delay, want := range map[float64]struct{ least, most int }{0: {0, 5}, -0.1: {0, 0}, 0.15: {990, 1000}} {
		random = rand.New(rand.NewPCG(1, 2))
		missed := 0
		for range 1000 {
			if !tailGoal("", sample(delay), sample(0)).met {
				missed++
			}
		}
		if missed < want.least || missed > want.most {
			t.Errorf("a subject %v s behind missed the goal in %d of 1,000 runs", delay, missed)
		}
	}
}
