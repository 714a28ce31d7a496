package judge

import (
	"slices"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// This file works out when a pod's excuses hold.

// whileSeen holds for as long as the pod may be seen in a view that passes the test.
func whileSeen(test func(*view) bool) func(*life) spans {
	return func(p *life) (seen spans) {
		for i := range p.views {
			if test(&p.views[i]) {
				seen = append(seen, p.views[i].visible)
			}
		}
		return seen
	}
}

// untilClaimed lasts until the pod's claims are reserved, which is written after the pod.
func (p *life) untilClaimed() (waiting spans) {
	for _, r := range p.Claims {
		waiting = append(waiting, Interval{longAgo, r.At.To})
	}
	return waiting
}

// shutdownsMet are the shutdowns that found the pod on the node, each with the time that a kubelet may take to say
// so: after a boot it reports on every pod that was burned, which takes no longer than burning them did.
func (p *life) shutdownsMet() (met spans) {
	arrived := p.Versions[slices.IndexFunc(p.Versions, func(v PodVersion) bool { return v.Node != "" })].At.From
	reported := p.host.shutdowns()
	for i, change := range p.host.Health {
		if !change.Shutdown {
			continue
		}
		over := Never
		if boot := slices.IndexFunc(p.host.Health[i:], func(c HealthChange) bool { return !c.Shutdown && c.Health != scenario.Silent }); boot >= 0 {
			over = after(reported.endFrom(p.host.Health[i+boot].At.To), p.timing.slack)
		}
		if arrived <= over {
			met = append(met, Interval{change.At.From, after(over, over-change.At.From)})
		}
	}
	return met
}

// collectable reports whether a pod garbage collector that is not the harness's may have removed the pod.
func (p *life) collectable() bool {
	removal, _ := p.removal()
	return p.timing.shared && p.retired && !removal.BySubject
}

// orphaned reports whether the garbage collector may have written the pod off. If its delete is refused, the pod outlives the node's return.
func (p *life) orphaned() bool {
	i := p.finish()
	return i >= 0 && p.bound() && p.host.when(func(v NodeVersion) bool { return v.Deleted }).overlaps(p.Versions[i].At)
}

func (p *life) untilCreated() spans { return spans{{longAgo, p.Versions[0].At.To}} }

// succeedsAFailedReplica reports whether a StatefulSet that is a step behind may delete the pod, which it does by name.
func (p *life) succeedsAFailedReplica() bool {
	return p.statefulSet && p.forerunner != nil && slices.ContainsFunc(p.forerunner.Versions, func(v PodVersion) bool { return finished(v.Phase) })
}

func (p *life) bound() bool { return p.host != nil }

// turnedAway reports whether the kubelet rejected the pod for a taint, and never ran it.
func (p *life) turnedAway() bool {
	i := p.finish()
	return i >= 0 && p.Versions[i].Reason == rejectedForTaint && !p.ranBefore(i)
}

// sinceUntolerated has no end: such a pod never runs, however late the kubelet says so.
func (p *life) sinceUntolerated() spans {
	if seen := whileSeen((*view).untolerated)(p); len(seen) > 0 {
		return spans{{seen[0].From, Never}}
	}
	return nil
}

// finishExcused reports whether the pod has finished, and not by the subject's doing.
func (p *life) finishExcused() bool {
	i := p.finish()
	return i >= 0 && (p.timing.ordinary(p.Versions[i].Actor) || p.excused(mayFinish, nil).overlaps(p.Versions[i].At))
}
