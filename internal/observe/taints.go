package observe

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// origin is how well a taint's beginning is known.
type origin uint8

const (
	// witnessed means that the input shows its holder without it, and then with it.
	witnessed origin = iota
	// presumed means that the first write in the input set a list that has it, undated. It may be older.
	presumed
	// found means that it was there at first sight, and its timeAdded says since when. One that is foundUndated has none.
	found
	foundUndated
)

type heldTaint struct {
	Taint
	since  Span
	origin origin
	by     string
}

// holderState is what a node, a device or a rule was like after a write.
type holderState struct {
	at     Span
	taints []heldTaint
	// ready is the status of a node's Ready condition, if that is known.
	ready                 string
	shuttingDown, deleted bool
}

func (s holderState) evicts() bool {
	return slices.ContainsFunc(s.taints, func(t heldTaint) bool { return t.Effect == corev1.TaintEffectNoExecute })
}

// undated reports whether nothing says since when the taint has been there.
func (t *heldTaint) undated() bool {
	return t != nil && t.origin == foundUndated
}

func (t heldTaint) marksFailure() bool {
	return t.Effect == corev1.TaintEffectNoExecute && (t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable)
}

func (s holderState) failed() bool { return slices.ContainsFunc(s.taints, heldTaint.marksFailure) }

func (s holderState) find(key string, effect corev1.TaintEffect) *heldTaint {
	if i := slices.IndexFunc(s.taints, func(t heldTaint) bool { return t.Key == key && t.Effect == effect }); i >= 0 {
		return &s.taints[i]
	}
	return nil
}

func (s holderState) has(taints []Taint) bool {
	return slices.EqualFunc(s.taints, taints, func(held heldTaint, t Taint) bool { return held.same(t) })
}

// holder is the recent past of something that has taints.
type holder struct {
	states []holderState
	// knownSince is its first sight, or zero if it was seen to be made.
	knownSince time.Time
	lastSeen   time.Time
	// blind is when its taints may have changed unseen.
	blind spans
}

func (h *holder) current() holderState {
	if len(h.states) == 0 {
		return holderState{}
	}
	return h.states[len(h.states)-1]
}

// at indexes the state that it was surely in by t, or else the first.
func (h *holder) at(t time.Time) int {
	i := len(h.states) - 1
	for i > 0 && h.states[i].at.To.After(t) {
		i--
	}
	return i
}

// write adds next, with those taints, and reports whether that changed anything.
func (h *holder) write(next holderState, taints []Taint, s Sighting, vague time.Duration) bool {
	last, first := h.current(), len(h.states) == 0
	retainted := !last.has(taints)
	if next.at = s.Span; retainted && !first && (s.Verb == StatusSet || s.Verb == Updated && s.Resource == Nodes && !s.SetsTaints) {
		next.at.From, s.By = h.lastSeen, Actor{} // The write that did it is missing.
	}
	h.lastSeen = later(h.lastSeen, s.From)
	if h.blind.end(s.To); !first && (s.Verb == Listed || retainted && next.at.length() > vague) {
		h.blind.add(next.at)
	}
	if first && s.Verb != Created {
		h.knownSince = s.To
	}
	if !first && !retainted && next.ready == last.ready && next.shuttingDown == last.shuttingDown && next.deleted == last.deleted {
		return false
	}
	next.taints = make([]heldTaint, len(taints))
	for i, taint := range taints {
		held := heldTaint{taint, next.at, witnessed, s.By.User}
		if old := last.find(taint.Key, taint.Effect); old != nil {
			held.since, held.origin, held.by = old.since, old.origin, old.by
		} else if first && s.Verb != Created {
			held.atFirstSight(s)
		}
		next.taints[i] = held
	}
	if h.states = append(h.states, next); len(h.states) > remembered {
		h.states = slices.Delete(h.states, 0, 1)
		h.knownSince = h.states[0].at.To
	}
	return true
}

func (t *heldTaint) atFirstSight(s Sighting) {
	dated := Plausible(t.TimeAdded) && !t.TimeAdded.After(s.To)
	switch {
	case s.SetsTaints && dated && s.From.Sub(t.TimeAdded) < 2*time.Second:
	case s.SetsTaints && !dated:
		t.origin = presumed
	case dated:
		t.origin, t.by, t.since = found, "", second(t.TimeAdded)
	default:
		t.origin, t.by, t.since = foundUndated, "", Span{}
	}
}

// excerpt returns its states from cut to end. The state at cut is unfolded into one for the coming of each
// of its taints. A taint whose beginning is unknown is put as late as it can have come, so that only lateness can be proved.
func (h *holder) excerpt(cut, end time.Time) (states []holderState) {
	if len(h.states) == 0 {
		return nil
	}
	i := h.at(cut)
	opening := h.states[i]
	taints := slices.Clone(opening.taints)
	for j := range taints {
		if before := earlier(end.Add(-time.Second), h.knownSince); taints[j].since.To.IsZero() {
			taints[j].since = Span{before, before}
		}
	}
	slices.SortStableFunc(taints, func(a, b heldTaint) int { return a.since.To.Compare(b.since.To) })
	for j, taint := range taints {
		if j+1 == len(taints) || taints[j+1].since != taint.since {
			state := opening
			state.at, state.taints = taint.since, taints[:j+1]
			states = append(states, state)
		}
	}
	if len(taints) == 0 {
		states = append(states, opening)
	}
	return slices.DeleteFunc(append(states, h.states[i+1:]...), func(s holderState) bool { return s.at.From.After(end) })
}
