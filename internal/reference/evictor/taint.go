package evictor

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// taint is a NoExecute taint, with what is known of its past.
type taint struct {
	key, value string
	// index is its place among all the node's taints.
	index int
	// stamp is its timeAdded, or zero.
	stamp time.Time
	// start is when its countdown began, and startStamp the timeAdded that says so.
	start, startStamp time.Time
	// dated means that start is a timeAdded that was given, not the taint's appearance.
	dated bool
	// ours is the timeAdded that this controller last sent for it, or zero.
	ours time.Time
	// writes counts the stamps written during this countdown.
	writes int
	// inherited means that stamp is ours, but was written for the taint's previous value.
	inherited bool
}

// noExecuteTaints returns the taints as they are if they appeared just now.
func noExecuteTaints(all []corev1.Taint, now time.Time, clock *clock) []taint {
	var taints []taint
	for i, t := range all {
		if t.Effect != corev1.TaintEffectNoExecute {
			continue
		}
		fresh := taint{key: t.Key, value: t.Value, index: i, start: now, startStamp: clock.toServer(now)}
		if !t.TimeAdded.IsZero() {
			fresh.stamp = t.TimeAdded.Time
			if fresh.dated = !fresh.stamp.After(fresh.startStamp); fresh.dated {
				fresh.start, fresh.startStamp = earlier(clock.fromServer(fresh.stamp), now), fresh.stamp
			}
		}
		taints = append(taints, fresh)
	}
	return taints
}

// succeed carries a countdown over from the taint's previous version, if it is
// still the same countdown. After a gap, versions in between may have been missed.
func (t *taint) succeed(old taint, gap bool, now time.Time, clock *clock) {
	// A stamp that we only put back is still its author's.
	hasOurStamp := !old.dated && !t.stamp.IsZero() && t.stamp.Equal(old.ours)
	switch {
	case t.value != old.value:
		// An edit of the value alone leaves the stamp behind, which must not shorten the
		// new countdown. It may be an earlier process's, but only a known one is replaced.
		if hasOurStamp {
			t.ours, t.inherited = old.ours, true
		}
		if hasOurStamp || !t.stamp.IsZero() && t.stamp.Equal(old.stamp) && !t.stamp.Equal(old.ours) {
			t.start, t.startStamp, t.dated = now, clock.toServer(now), false
		}
	case gap && t.stamp.IsZero():
		// It may have been removed and added again, and late is safer than early.
		// A stamp would have shown otherwise: a taint that is added again comes without it.
	case t.stamp.IsZero(), t.stamp.Equal(old.stamp), t.stamp.Equal(old.startStamp):
		t.start, t.startStamp, t.dated, t.ours, t.writes = old.start, old.startStamp, old.dated, old.ours, old.writes
		t.inherited = old.inherited && t.stamp.Equal(old.stamp)
	}
}

// sameTaints reports whether a and b read the same in the API, and began at the same times.
func sameTaints(a, b []taint) bool {
	return slices.EqualFunc(a, b, func(a, b taint) bool {
		return a.key == b.key && a.value == b.value && a.stamp.Equal(b.stamp) && a.start.Equal(b.start)
	})
}

// confirms reports whether the taints just read from the API are the cached
// ones, give or take a stamp of ours that the watch has yet to deliver.
func confirms(live, cached []taint) bool {
	return slices.EqualFunc(live, cached, func(live, cached taint) bool {
		return live.key == cached.key && live.value == cached.value &&
			(live.stamp.Equal(cached.stamp) || !live.stamp.IsZero() && live.stamp.Equal(cached.ours))
	})
}
