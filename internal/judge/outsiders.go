package judge

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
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
	if !removal.ByCluster && j.bySubject(p, removal) {
		return
	}
	j.overlook(p.Label + " was deleted at " + clock(removal.At.To))
	p.Versions, p.disowned = slices.Clone(p.Versions), true
	p.Versions[slices.IndexFunc(p.Versions, PodVersion.leaving)].Actor = Actor{ByStep: true}
}

// evictorReasons are those that Kubernetes' evictors give with DisruptionTarget, for a node's taint and a device's.
var evictorReasons = []string{"DeletionByTaintManager", "DeletionByDeviceTaintManager"}

// bySubject reports whether a delete by an unknown hand is put down to the subject. A rollout's bears no mark, and a drain's
// bears that of the Eviction API. Nobody rolls out or drains a scenario's pods, so there any delete of a pod that is due counts.
func (j *judgement) bySubject(p *life, removal PodVersion) bool {
	marked := removal.DisruptionTarget && removal.DisruptionReason != "EvictionByEvictionAPI"
	if !j.history.played() {
		return slices.Contains(evictorReasons, removal.DisruptionReason) || (marked && (p.overstayed(strict) || p.allowedBy(waiveAll)))
	}
	due := p.allowedBy(strict) && viewAt(p.views, removal.At.To).due() <= removal.At.To+p.timing.grain+p.timing.slack
	return marked || due || !j.history.Conditions.DisruptionCondition
}

// Countdown is a taint, and the deadline that it gave a pod.
type Countdown struct {
	Taint Taint
	// Device is the one that has the taint, or "" for the node.
	Device string
	// Toleration is the first that matches, or nil.
	Toleration *corev1.Toleration
	// Due ends at [Never] if the pod may stay.
	Due Interval
}

func (v *view) countdown(t timing) *Countdown {
	if len(v.node.taints) == 0 {
		return nil
	}
	i := max(v.decisive, 0)
	c := &Countdown{Taint: v.node.taints[i].Taint, Toleration: v.graces[i].First}
	c.Due = Interval{min(max(after(v.rule.From, t.grain), v.began.To), v.due()), v.due()}
	if through := v.node.taints[i].grip; through != nil {
		c.Device = through.device
	}
	return c
}

// Queue is a history's Queued, given when each of a cluster's pods fell due and when it went, or [Never].
func Queue(waits []Interval, rate float64, slack time.Duration) []Interval {
	var changes []queueChange
	for _, wait := range waits {
		changes = append(changes, queueChange{at: wait.From, requests: EvictionCost, pods: 1}, queueChange{at: min(wait.To, far), pods: -1})
	}
	return queueOf(changes, rate, slack)
}
