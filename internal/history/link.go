package history

import (
	"cmp"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// WatchFault lasts while it holds the subject's watches back. Resumed is zero if the subject did not get them all back.
type WatchFault struct {
	Of                          scenario.Watched
	Then                        scenario.WatchEnd
	Resumed                     time.Time
	Watches, Pages, FailedReads int
}

// WriteFault lasts while it disturbs the subject's writes. It is Foreign if those were to another scenario's pods.
type WriteFault struct {
	Kind    scenario.Mishap
	Hits    []Hit
	Foreign bool
}

// Hit is the writes to pods of one name that met a [WriteFault].
type Hit struct {
	Pod      string
	At       Span
	Writes   int
	NoDelete bool
}

func (WatchFault) fact() {}
func (WriteFault) fact() {}

// addWatchFault keeps those from before the start too, since each lengthens the subject's back-off.
func (b *builder) addWatchFault(fact WatchFault, at judge.Interval) {
	if fact.Of.OfDevices() && !b.Scenario.UsesDevices() {
		return
	}
	f := judge.WatchFault{Of: fact.Of, Then: fact.Then, At: at, Watches: fact.Watches, Pages: fact.Pages, FailedReads: fact.FailedReads}
	if !fact.Resumed.IsZero() {
		f.Resumed = new(fact.Resumed.Sub(b.Start))
	}
	b.h.WatchFaults = append(b.h.WatchFaults, f)
	slices.SortStableFunc(b.h.WatchFaults, func(a, b judge.WatchFault) int { return cmp.Compare(a.At.To, b.At.To) })
}

func (b *builder) addWriteFault(fact WriteFault, at judge.Interval) {
	f := judge.WriteFault{Kind: fact.Kind, At: at, Foreign: fact.Foreign}
	for _, hit := range fact.Hits {
		f.Hits = append(f.Hits, judge.Hit{Name: hit.Pod, At: b.interval(hit.At), Writes: hit.Writes, NoDelete: hit.NoDelete})
	}
	if f.Foreign {
		if len(f.Hits) == 0 || at.To+scenario.RetryAfter < 0 {
			return
		}
		f.Hits = []judge.Hit{{At: f.Hits[0].At, Writes: f.Hits[0].Writes}} // All that matters is when the first began to wait.
	}
	b.h.WriteFaults = append(b.h.WriteFaults, f)
}
