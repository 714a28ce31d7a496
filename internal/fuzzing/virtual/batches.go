package virtual

import (
	"sync/atomic"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// Source makes count scenarios of a sequence, from position first on. Several goroutines may call it at once.
type Source func(first, count int) []scenario.Scenario

// round is a batch, and what came of playing it.
type round struct {
	batch  []scenario.Scenario
	trials []*conformance.Trial
	fault  error
}

// TryAll is [Search.Try] for the first total scenarios of source, in batches of size. However many
// bubbles play them, they are reviewed in order, so the tally and the counterexamples are the same.
func (s *Search) TryAll(source Source, total, size int) bool {
	batchAt := func(first int) []scenario.Scenario { return source(first, min(size, total-first)) }
	sound := true
	if s.Bubbles <= 1 {
		for first := 0; sound && first < total; first += size {
			sound = s.Try(batchAt(first))
		}
		return sound
	}

	// The queue lets the other bubbles go on past a slow batch, and bounds what waits in memory.
	queue, busy := make(chan chan round, 2*s.Bubbles), make(chan struct{}, s.Bubbles)
	var faulted atomic.Bool
	go func() {
		defer close(queue)
		for first := 0; first < total; first += size {
			if busy <- struct{}{}; faulted.Load() {
				return
			}
			result := make(chan round, 1)
			queue <- result
			go func() {
				r := s.playAhead(batchAt(first))
				faulted.CompareAndSwap(false, r.fault != nil)
				result <- r
				<-busy
			}()
		}
	}()
	for result := range queue {
		r := <-result // Even after a fault: no bubble may outlive the test.
		sound = sound && s.review(r)
	}
	return sound
}

func (s *Search) playAhead(batch []scenario.Scenario) round {
	s.alone.RLock()
	defer s.alone.RUnlock()
	trials, fault := s.playBeside(batch, bubble.Options{})
	return round{batch, trials, fault}
}
