package auditlog

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/evictcheck/evictcheck/internal/observe"
)

const (
	// tickEvery is how often an entry that shows nothing else is kept, as a sign that the log was being written.
	tickEvery = 2 * time.Second
	// A log that has had no pause of steadyPause for steadyFor, and then falls silent for holeLength, lacks a part.
	steadyPause, steadyFor, holeLength = 12 * time.Second, 2 * time.Minute, 30 * time.Second
	// overtaking is how long a request can be overtaken by those that came after it, and maxWaiting bounds those.
	overtaking, maxWaiting = 5 * time.Second, 256
)

// Judge plays all that has been read. The caller must close the results.
func (r *Reader) Judge(ctx context.Context, options observe.Options) (*observe.Results, error) {
	if err := r.placeDump(); err != nil {
		return nil, err
	}
	p := player{options: options}
	err := r.sightings.Each(func(s observe.Sighting) error {
		p.waiting = append(p.waiting, s)
		for len(p.waiting) > 0 && (len(p.waiting) > maxWaiting || s.From.After(p.waiting[0].To) || s.From.Sub(p.waiting[0].From) > overtaking) {
			p.playNext()
		}
		return ctx.Err()
	})
	for err == nil && len(p.waiting) > 0 {
		p.playNext()
	}
	if p.ledger == nil {
		p.ledger = observe.NewLedger(options, r.dumpedAt)
	}
	p.ledger.Advance(r.logged.To)
	p.ledger.Advance(r.dumpedAt)
	results := p.ledger.Close()
	if err != nil {
		return nil, errors.Join(err, results.Close())
	}
	return results, nil
}

// placeDump adds a dump's objects to the log, at the last time that any of them tells of.
func (r *Reader) placeDump() error {
	at := cmp.Or(r.dumpedAt, r.logged.To, time.Unix(0, 0))
	return errors.Join(r.dumped.Each(func(s observe.Sighting) error {
		if s.Verb != observe.Reported {
			s.Span = observe.Span{From: at, To: at}
		} else if !s.To.Before(r.logged.From) && !s.To.After(r.logged.To) {
			return nil // The log has the delete itself.
		}
		return r.sightings.Add(at, s)
	}), r.dumped.Close())
}

// player feeds a ledger. Requests that were under way together are put in the order in which they were stored.
type player struct {
	options observe.Options
	ledger  *observe.Ledger
	waiting []observe.Sighting
	// last is the sighting before, and steadySince is when the log last paused.
	last        observe.Sighting
	steadySince time.Time
}

func (p *player) playNext() {
	first := 0
	for i, s := range p.waiting {
		if head := p.waiting[first]; s.Name == head.Name && s.Namespace == head.Namespace && s.Resource == head.Resource && precedes(s, head) {
			first = i
		}
	}
	s := p.waiting[first]
	// Exports that overlap hold an entry twice.
	p.waiting = slices.DeleteFunc(p.waiting, func(other observe.Sighting) bool {
		return other.From.Equal(s.From) && other.To.Equal(s.To) && other.Name == s.Name && other.Namespace == s.Namespace &&
			other.Resource == s.Resource && other.Verb == s.Verb && other.By == s.By && (other.Object == nil) == (s.Object == nil) && version(other) == version(s)
	})
	if p.ledger == nil {
		p.ledger, p.last, p.steadySince = observe.NewLedger(p.options, s.From), s, s.From
	}
	if s.Verb != observe.Reported {
		silence := observe.Span{From: p.last.From, To: s.From}
		length := silence.To.Sub(silence.From)
		// Nothing says what happened between a log and a dump.
		if length >= holeLength && (silence.From.Sub(p.steadySince) >= steadyFor || s.Verb == observe.Listed || p.last.Verb == observe.Listed) {
			p.ledger.Hole(silence)
		}
		if length >= steadyPause {
			p.steadySince = s.From
		}
		if length >= 0 {
			p.last = s
		}
		// The rest of a dump may still bear on what it has shown so far.
		if s.Verb != observe.Listed || length > 0 {
			p.ledger.Advance(s.From)
		}
	}
	p.ledger.See(s)
}

// precedes reports whether s was stored before a write to the same object that was received sooner.
func precedes(s, other observe.Sighting) bool {
	if s.From.After(other.To) {
		return false
	}
	if a, b := version(s), version(other); a > 0 && b > 0 {
		return a < b
	}
	return s.Object == nil && (s.Verb == observe.Evicted || s.Verb == observe.Deleted) && other.Object.Leaving() && other.Verb != observe.Deleted ||
		s.Verb == observe.Bound && other.Verb != observe.Created && other.Verb != observe.Bound && other.Object != nil && other.Object.Spec.NodeName != ""
}

func version(s observe.Sighting) uint64 {
	if s.Object == nil {
		return 0
	}
	n, _ := strconv.ParseUint(s.Object.Version, 10, 64)
	return n
}
