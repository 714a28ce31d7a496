package judge

import (
	"slices"
)

// Changes by outsiders are ordinary: they move deadlines as a scenario's steps do. Where
// others may write, a change that nobody is known to have made is taken for an outsider's.

func (t timing) ordinary(by Actor) bool { return by.ByStep || t.outsider(by) }

func (t timing) outsider(by Actor) bool { return by.ByCluster || (t.shared && by == Actor{}) }

// played reports whether a scenario made the history. All its objects are then the harness's own.
func (h History) played() bool { return len(h.Steps) > 0 }

// overlook notes an outsider's change. A scenario whose objects were changed
// is no longer the one that was written, so it can fail but not pass.
func (j *judgement) overlook(story string) {
	if j.history.played() && j.meddled == "" {
		j.meddled = "something else changed the scenario's objects: " + story
	}
}

// disown takes a pod that someone else removed, or may have, for one that a step deleted.
// It is still judged up to then, and other pods are judged as ever.
func (j *judgement) disown(p *life) {
	removal, removed := p.removal()
	if !removed || !p.timing.outsider(removal.Actor) || p.excused(mayBeTaken, nil).overlaps(removal.At) {
		return
	}
	if !removal.ByCluster && (j.signed(removal) || p.overstayed(strict) || p.allowedBy(waiveAll)) {
		return
	}
	j.overlook(p.Label + " was deleted at " + clock(removal.At.To))
	p.Versions, p.disowned = slices.Clone(p.Versions), true
	p.Versions[slices.IndexFunc(p.Versions, PodVersion.leaving)].Actor = Actor{ByStep: true}
}

// evictorReasons are those that Kubernetes' evictors give with DisruptionTarget, for a node's taint and a device's.
var evictorReasons = []string{"DeletionByTaintManager", "DeletionByDeviceTaintManager"}

// signed reports whether a delete that no taint called for must still be put down to the subject.
// A rollout's bears no mark, and a drain's bears that of the Eviction API.
func (j *judgement) signed(removal PodVersion) bool {
	if !j.history.played() {
		return slices.Contains(evictorReasons, removal.DisruptionReason)
	}
	return !j.history.Conditions.DisruptionCondition || (removal.DisruptionTarget && removal.DisruptionReason != "EvictionByEvictionAPI")
}
