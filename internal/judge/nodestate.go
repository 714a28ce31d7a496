package judge

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// activeTaint is a NoExecute taint with the times from which it may be counted.
type activeTaint struct {
	Taint
	// start is what the rule allows.
	start Interval
	// appeared and restarted are what the time-added waiver allows besides.
	appeared  Interval
	restarted *Outage
	// noticed is the latest that a subject may have seen it come. For a node's taint it may count from then, whatever timeAdded says.
	noticed time.Duration
	// written is when it was added, or a step last wrote it. awayUntil is when a subject that was down then was back.
	written   Interval
	awayUntil time.Duration
	// took is set for a failure taint that took the other's place.
	took *succession
	// undated means that the start lives only in the subject's memory, or in its own stamp.
	undated bool
	// postdated means that its timeAdded lay ahead when it was written.
	postdated bool
	// grip is set for a device's taint.
	grip *grip
}

// allowedStart is start, for a node's taint.
func (a *activeTaint) allowedStart() Interval {
	return Interval{a.start.From, max(a.start.To, a.noticed)}
}

// nodeState is a node's NoExecute taints from one change to the next.
type nodeState struct {
	at      Interval
	taints  []activeTaint
	deleted bool
	// unchangedSince is set if only a new list tells this state from the last.
	unchangedSince *time.Duration
	// changes counts the changes to those taints so far, and story tells the last.
	changes int
	story   string
	// swaps counts those in which one failure taint only took the other's place.
	swaps int
}

type removedTaint struct {
	activeTaint
	at Interval
}

// nodeTracker follows a node's versions, leaving out what the subject wrote.
type nodeTracker struct {
	node    Node
	timing  timing
	states  []nodeState
	shown   []Taint
	removed map[string]removedTaint
	// nextOutage is the first outage that has not yet entered the states.
	nextOutage int
	nextGap    int
	// forgotten means that node lifecycle restarted while the node had a failure taint, and may yet write one anew.
	forgotten bool
}

func nodeStates(node Node, t timing) []nodeState {
	tracker := nodeTracker{node: node, timing: t, states: append(make([]nodeState, 0, 1+len(node.Versions)), noNode...)}
	for _, version := range node.Versions {
		tracker.restartsUpTo(version.At.To)
		tracker.apply(version)
	}
	tracker.restartsUpTo(Never)
	return tracker.states
}

func (n *nodeTracker) current() nodeState { return n.states[len(n.states)-1] }

func (n *nodeTracker) restartsUpTo(t time.Duration) {
	for ; n.nextOutage < len(n.timing.outages) && n.timing.outages[n.nextOutage].Killed <= t; n.nextOutage++ {
		n.relistsUpTo(n.timing.outages[n.nextOutage].Killed)
		next := n.current()
		if len(next.taints) == 0 {
			continue
		}
		outage := &n.timing.outages[n.nextOutage]
		next.at = latest(next.at, instant(outage.Killed))
		next.taints = slices.Clone(next.taints)
		for i := range next.taints {
			next.taints[i].restart(outage)
			n.forgotten = n.forgotten || outage.NodeLifecycle && marksFailure(next.taints[i])
		}
		n.states = append(n.states, next)
	}
	n.relistsUpTo(t)
}

// relistsUpTo lets countdowns start again at an expiry, as at a restart: a new list does not tell whether a taint was gone meanwhile.
func (n *nodeTracker) relistsUpTo(t time.Duration) {
	for gaps := n.timing.link.gaps; n.nextGap < len(gaps) && gaps[n.nextGap].At.To <= t; n.nextGap++ {
		g, next := gaps[n.nextGap], n.current()
		if !g.Then.Relists() || g.Of == scenario.WatchedPods || len(next.taints) == 0 {
			continue
		}
		next.unchangedSince = cmp.Or(next.unchangedSince, new(next.at.To))
		next.at, next.taints = latest(next.at, instant(g.At.To)), slices.Clone(next.taints)
		for i := range next.taints {
			taint := &next.taints[i]
			if taint.appeared.To = max(taint.appeared.To, g.caughtUp); taint.undated {
				taint.start.To = max(taint.start.To, g.caughtUp)
			}
		}
		n.states = append(n.states, next)
	}
}

func (a *activeTaint) restart(outage *Outage) {
	a.restarted = outage
	if a.undated {
		a.start.To = max(a.start.To, outage.Ready)
	}
	a.mayCountAlone()
}

func (n *nodeTracker) apply(version NodeVersion) {
	previous := n.current()
	next := nodeState{at: latest(previous.at, version.At), deleted: version.Deleted, changes: previous.changes + 1, swaps: previous.swaps}
	taints, changes := make([]activeTaint, 0, few), make([]taintEdit, 0, few)
	shown, written, had := taintSetOf(n.shown), taintSetOf(version.Taints), make([]Taint, 0, few)
	for _, old := range previous.taints {
		if previous.deleted { // Another node has taken the name, and its taints are its own.
			n.remember(old, previous.at)
			continue
		}
		before, _ := shown.find(old.Taint)
		now, present := written.find(old.Taint)
		switch had = append(had, old.Taint); {
		case !n.counts(version, old.Taint):
			taints = append(taints, old)
		case !present:
			n.remember(old, version.At)
			changes = append(changes, taintEdit{old.Key, "removed"})
		case n.rewritten(old, before, now, version):
			again := n.rewrite(old, now, version.At)
			if !version.ByStep && n.timing.mayGoUnseen(old.written, version.At) {
				again.written = old.written // Or each stamp would excuse the next.
			}
			taints = append(taints, again)
			changes = append(changes, taintEdit{old.Key, "rewritten"})
		default:
			taints = append(taints, old)
		}
	}
	known := taintSetOf(had)
	for _, taint := range version.Taints {
		if taint.Effect == corev1.TaintEffectNoExecute && !known.has(taint) && n.counts(version, taint) {
			added := n.add(taint, version.At)
			n.succeed(&added, version)
			taints = append(taints, added)
			changes = append(changes, taintEdit{taint.Key, "added"})
		}
	}
	if n.forgotten && !slices.ContainsFunc(taints, marksFailure) {
		// Node lifecycle also lifts the taint as it starts, and may put the other in its place.
		n.forgotten = !n.node.while(func(c HealthChange) bool { return c.Health == scenario.Ready }).overlaps(version.At)
	}
	if n.shown = version.Taints; len(changes) == 0 && !version.Deleted && !previous.deleted {
		return
	}
	if next.taints = append([]activeTaint(nil), taints...); onlySwaps(previous, next, changes) {
		next.swaps++
	}
	if next.story = editsStory(changes, version.At.To); len(changes) == 0 && previous.deleted {
		next.story = "its node was made again at " + clock(version.At.To)
	}
	n.states = append(n.states, next)
}

// taintEdit is what a write did to the taint with that key.
type taintEdit struct{ key, what string }

func editsStory(edits []taintEdit, at time.Duration) string {
	story := append(make([]byte, 0, 128), "taint "...)
	for i, edit := range edits {
		if i > 0 {
			story = append(story, " and "...)
		}
		story = append(append(append(story, edit.key...), " was "...), edit.what...)
	}
	return string(story) + " at " + clock(at)
}

// counts reports whether a write to a taint moves deadlines. The subject cannot move its own goalposts.
func (n *nodeTracker) counts(version NodeVersion, taint Taint) bool {
	return n.timing.ordinary(version.Actor) || n.timing.managedByKubernetes(taint)
}

func (n *nodeTracker) rewritten(old activeTaint, before, now Taint, version NodeVersion) bool {
	if before.Value == now.Value && sameTime(before.TimeAdded, now.TimeAdded) {
		return false
	}
	if n.timing.outsider(version.Actor) && !n.timing.managedByKubernetes(now) {
		return before.Value != now.Value || before.TimeAdded != nil // A first stamp may be the subject's.
	}
	// Node lifecycle may write a new taint twice, from a stale cache, once more after it restarts,
	// and in each pass if it does not count the node. Any other stamp is the subject's.
	if version.ByStep || before.TimeAdded != nil && (n.timing.mayGoUnseen(old.written, version.At) || version.Uncounted && marksFailure(old)) {
		return true
	}
	anew := n.forgotten && before.TimeAdded != nil && marksFailure(old)
	n.forgotten = n.forgotten && !anew
	return anew
}

func (n *nodeTracker) remember(taint activeTaint, at Interval) {
	if n.removed == nil {
		n.removed = map[string]removedTaint{}
	}
	n.removed[taint.Key] = removedTaint{taint, at}
}

func (n *nodeTracker) add(taint Taint, at Interval) activeTaint {
	if gone, ok := n.removed[taint.Key]; ok && n.timing.mayGoUnseen(gone.at, at) {
		return n.rewrite(gone.activeTaint, taint, at)
	}
	return n.fresh(taint, at)
}

func (n *nodeTracker) fresh(taint Taint, at Interval) activeTaint {
	appeared := n.timing.asStamped(n.timing.link.nodesHidden.learned(at))
	active := activeTaint{
		Taint: taint, start: appeared, appeared: appeared, written: appeared, awayUntil: longAgo,
		noticed: n.timing.asStamped(n.timing.link.nodesUnwatched.learned(at)).To, undated: taint.TimeAdded == nil,
	}
	if stamp := taint.TimeAdded; stamp != nil {
		dated := Interval{after(*stamp, -n.timing.skew()), after(*stamp, n.timing.grain)}
		if active.postdated = *stamp > at.To; *stamp > at.From {
			active.start = appeared.hull(dated)
		} else {
			active.start = Interval{min(dated.From, appeared.From), min(dated.To, appeared.To)}
		}
		// A true timeAdded tells a subject that was away when the taint came. A false one binds nobody.
		if active.awayUntil, _ = n.timing.missedUntil(n.timing.link.nodesHidden.learned(at)); !dated.overlaps(at) {
			active.noticed = max(active.noticed, active.awayUntil)
		}
	}
	if n.nextOutage > 0 && n.timing.outages[n.nextOutage-1].Ready >= at.From {
		active.restart(&n.timing.outages[n.nextOutage-1])
	}
	return active
}

// rewrite allows the old start, the new one, and all between.
func (n *nodeTracker) rewrite(old activeTaint, now Taint, at Interval) activeTaint {
	active := n.fresh(now, at)
	if old.Value != now.Value {
		active.start = active.start.hull(active.appeared)
	}
	active.start = active.start.hull(old.start)
	active.appeared = active.appeared.hull(old.appeared)
	active.noticed, active.awayUntil, active.took = max(active.noticed, old.noticed), max(active.awayUntil, old.awayUntil), old.took
	active.mayCountAlone()
	if active.restarted == nil && old.restarted != nil {
		active.restarted = old.restarted
	}
	return active
}
