package evictor

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// maxForms bounds what is kept of a taint's past.
	maxForms = 16
	// maxDoubts is how often gaps in the watch may start one taint's countdown again.
	maxDoubts = 3
	// sameMoment is how far two replicas' sightings of one change, or a sighting and a timestamp, may be apart.
	sameMoment = 2 * time.Second
)

// form is a key and a value, and since when a taint has had them.
type form struct {
	key, value string
	since      time.Time
}

// taint is a NoExecute taint, with what is known of its past. It counts from when it was seen
// to appear, as in Kubernetes: its timeAdded may be a template's, a copy, or a slow clock's.
type taint struct {
	form
	// past holds its earlier forms, oldest first: other values, or the other failure taint.
	past []form
	// index is its place among all the node's taints.
	index int
	// stamp is its timeAdded, or zero.
	stamp time.Time
	// It came after absentAt, which may be zero, and by seenAt.
	absentAt, seenAt time.Time
	// presumed means that it was there at the start or got a new stamp unseen, and that no record has told of it yet.
	presumed bool
	// ours is the timeAdded that this controller last sent for it, or zero.
	ours time.Time
	// writes counts the stamps written for it, and doubts the gaps after which it was taken for new.
	writes, doubts int
}

func (t *taint) forms() []form { return append(slices.Clip(t.past), t.form) }

func (t *taint) began() time.Time {
	if len(t.past) > 0 {
		return t.past[0].since
	}
	return t.since
}

// noExecuteTaints returns the taints as they are if they appeared just now.
func noExecuteTaints(all []corev1.Taint, now time.Time) (taints []taint) {
	for i, t := range all {
		if t.Effect != corev1.TaintEffectNoExecute {
			continue
		}
		fresh := taint{form: form{t.Key, t.Value, now}, index: i, seenAt: now}
		if !t.TimeAdded.IsZero() {
			fresh.stamp = t.TimeAdded.Time
		}
		taints = append(taints, fresh)
	}
	return taints
}

func taintOf(taints []taint, key string) *taint {
	for i := range taints {
		if taints[i].key == key {
			return &taints[i]
		}
	}
	return nil
}

// follow carries the countdown over from an earlier version of the taint, or from the one whose place it takes.
func (t *taint) follow(old *taint) {
	t.past, t.absentAt, t.seenAt, t.presumed, t.doubts = old.past, old.absentAt, old.seenAt, old.presumed, old.doubts
	if t.key == old.key {
		t.ours, t.writes = old.ours, old.writes
	}
	if t.key == old.key && t.value == old.value {
		t.since = old.since
	} else {
		t.past = old.forms()
	}
}

// followOverGap is follow when versions in between may have been missed. The taint may then
// have been removed and added again, which only an unchanged stamp rules out.
func (t *taint) followOverGap(old *taint, clock *clock) {
	// The leader's stamp may have come in this replica's gap.
	leaders := old.stamp.IsZero() && clock.fromServer(t.stamp).Sub(old.since).Abs() < sameMoment
	if old.bears(t.stamp) || leaders || old.doubts >= maxDoubts {
		t.follow(old)
	} else {
		t.doubts = old.doubts + 1
	}
}

// renews reports whether the taint has lost the stamp that it had, as one does that is removed and added again.
func (t *taint) renews(old *taint) bool {
	return t.key == old.key && !old.stamp.IsZero() && !old.stamp.Equal(t.stamp)
}

// bears reports whether a timeAdded is the taint's, give or take a stamp of ours that the watch has yet to deliver.
func (t *taint) bears(stamp time.Time) bool {
	return !stamp.IsZero() && (stamp.Equal(t.stamp) || t.stamp.IsZero() && stamp.Equal(t.ours))
}

// sameTaints reports whether a and b read the same in the API, and began at the same times.
func sameTaints(a, b []taint) bool {
	return slices.EqualFunc(a, b, func(a, b taint) bool {
		return a.key == b.key && a.value == b.value && a.stamp.Equal(b.stamp) && a.since.Equal(b.since) && a.began().Equal(b.began())
	})
}
