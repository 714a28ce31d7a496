package judge

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/evictcheck/evictcheck/internal/rule"
)

const (
	// Never is later than any deadline.
	Never = rule.Never
	far   = rule.Far
	// longAgo is before any history.
	longAgo = -far
)

// after adds without wrapping round, and keeps Never apart from far.
func after(t, d time.Duration) time.Duration {
	switch {
	case t == Never:
		return Never
	case d > 0 && t > far-d:
		return far
	case d < 0 && t < longAgo-d:
		return longAgo
	}
	return t + d
}

func instant(t time.Duration) Interval { return Interval{t, t} }

func (i Interval) empty() bool { return i.From > i.To }

func (i Interval) contains(t time.Duration) bool { return i.From <= t && t <= i.To }

func (i Interval) intersect(o Interval) Interval {
	return Interval{max(i.From, o.From), min(i.To, o.To)}
}

func (i Interval) overlaps(o Interval) bool { return !i.intersect(o).empty() }

func (i Interval) hull(o Interval) Interval { return Interval{min(i.From, o.From), max(i.To, o.To)} }

// latest bounds the later of two instants.
func latest(a, b Interval) Interval { return Interval{max(a.From, b.From), max(a.To, b.To)} }

// spans is a set of instants. Its methods need it merged.
type spans []Interval

// few is the capacity of a list that is dropped on return. A constant one keeps it off the heap, and
// the fuzzers judge so many pods that allocation is most of their cost.
const few = 8

// merged sorts the intervals, in place, and joins those that touch.
func merged(s spans) spans {
	if s = slices.DeleteFunc(s, Interval.empty); len(s) < 2 {
		return s
	}
	slices.SortFunc(s, func(a, b Interval) int { return cmp.Compare(a.From, b.From) })
	joined := s[:1]
	for _, i := range s[1:] {
		if last := &joined[len(joined)-1]; i.From <= last.To {
			last.To = max(last.To, i.To)
		} else {
			joined = append(joined, i)
		}
	}
	return joined
}

// endFrom returns the end of the span that holds t, or t if none does.
func (s spans) endFrom(t time.Duration) time.Duration {
	if s = s.from(t); len(s) > 0 && s[0].contains(t) {
		return s[0].To
	}
	return t
}

// startOf returns the start of the span that holds t, or t if none does.
func (s spans) startOf(t time.Duration) time.Duration {
	if s = s.from(t); len(s) > 0 {
		return min(s[0].From, t)
	}
	return t
}

// from drops the spans that are over before t.
func (s spans) from(t time.Duration) spans {
	return s[sort.Search(len(s), func(i int) bool { return s[i].To >= t }):]
}

func (s spans) overlaps(i Interval) bool {
	s = s.from(i.From)
	return len(s) > 0 && s[0].overlaps(i)
}

// within returns the part of s inside i.
func (s spans) within(i Interval) spans { return s.appendWithin(nil, i) }

// upTo returns the part of s that is no later than t. It works in place.
func (s spans) upTo(t time.Duration) spans { return s.appendWithin(s[:0], Interval{longAgo, t}) }

func (s spans) appendWithin(part spans, i Interval) spans {
	for s = s.from(i.From); len(s) > 0 && s[0].overlaps(i); s = s[1:] {
		part = append(part, s[0].intersect(i))
	}
	return part
}

// gaps returns the part of i outside s.
func (s spans) gaps(i Interval) spans { return s.appendGaps(nil, i) }

func (s spans) appendGaps(gaps spans, i Interval) spans {
	next := i.From
	for s = s.from(i.From); len(s) > 0 && s[0].overlaps(i); s = s[1:] {
		if s[0].From > next {
			gaps = append(gaps, Interval{next, s[0].From})
		}
		next = s[0].To
	}
	if next < i.To {
		gaps = append(gaps, Interval{next, i.To})
	}
	return gaps
}

// lasting returns the spans, each of them longer by d.
func (s spans) lasting(d time.Duration) spans {
	longer := slices.DeleteFunc(slices.Clone(s), Interval.empty)
	for i := range longer {
		longer[i].To = after(longer[i].To, d)
	}
	return merged(longer)
}

var anyTimeOrNever = Interval{longAgo, Never}

// whileAll returns the instants at which something holds of every one of them.
func whileAll[T Node | member](all []T, holds func(T) spans) spans {
	var each []Interval
	for _, one := range all {
		each = append(each, merged(holds(one))...)
	}
	return atLeast(len(all), each)
}

// atLeast returns the instants that n or more of the intervals hold.
func atLeast(n int, intervals []Interval) spans {
	if n <= 0 {
		return spans{anyTimeOrNever}
	}
	type edge struct {
		at    time.Duration
		delta int
	}
	var edges []edge
	for _, i := range intervals {
		edges = append(edges, edge{i.From, 1}, edge{i.To, -1})
	}
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Or(cmp.Compare(a.at, b.at), b.delta-a.delta) })
	var enough spans
	count := 0
	for i, e := range edges {
		if count += e.delta; count >= n && i+1 < len(edges) {
			enough = append(enough, Interval{e.at, edges[i+1].at})
		}
	}
	return merged(enough)
}
