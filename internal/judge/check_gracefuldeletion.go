package judge

import (
	"fmt"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// graceful-deletion: a pod is deleted with its own grace period, and its finalizers are left alone.
// Nor is that period cut short later, or the pod forced off a silent node.
//
// It applies to an evicted pod that had containers to stop: not one that had finished, or whose node is deleted or out of service.
// A kubelet that is shutting down may cut the period short.
// It is core: no profile waives it, and --waive allows all that it finds.
var gracefulDeletion = check{
	requirement: oracle.GracefulDeletion,
	examines: func(j *judgement) (findings []Finding, tested bool) {
		for _, p := range j.lives {
			tested = tested || p.owedGrace()
			story := p.wrongGrace()
			if story == "" {
				// Only the first delete bears an evictor's mark; among strangers, what follows may be anyone's.
				var by Actor
				if story, by = p.forcedOut(); story != "" && j.timing.outsider(by) {
					j.overlook(p.Label + ": " + story)
					continue
				}
			}
			if story != "" {
				findings = append(findings, finding(oracle.GracefulDeletion, p.Label, story))
			}
		}
		return findings, tested
	},
	foreseen: (*judgement).awaitsAnEviction,
}

// owedGrace reports whether the pod was evicted while it had containers to stop. The API itself gives none to the rest.
func (p *life) owedGrace() bool {
	v, removed := p.removal()
	return removed && !v.ByStep && !v.ByCluster && p.GracePeriod != nil && v.DeletionGrace != nil &&
		v.Node != "" && !finished(v.Phase) && !p.writtenOff().overlaps(v.At) && !p.collectedByMistake(v)
}

// collectedByMistake reports whether a removal may be the garbage collector's of the last pod of that name, which it deletes by name.
func (p *life) collectedByMistake(removal PodVersion) bool {
	return p.forerunner != nil && p.forerunner.orphaned() && !removal.DisruptionTarget && removal.At.From <= p.Versions[0].At.To+p.timing.slack
}

// writtenOff is when the pod's node is known to run nothing, so that forcing does no harm.
func (p *life) writtenOff() spans {
	if p.host == nil {
		return nil
	}
	return merged(slices.Concat(p.host.when(func(v NodeVersion) bool { return v.Deleted }), p.host.outOfService()))
}

// wrongGrace looks at the delete that began the eviction. A kubelet's own delete is never the first.
func (p *life) wrongGrace() string {
	v, _ := p.removal()
	if !p.owedGrace() || *v.DeletionGrace == *p.GracePeriod {
		return ""
	}
	return fmt.Sprintf("deleted at %s with a grace period of %ds, though its own is %ds", clock(v.At.To), *v.DeletionGrace, *p.GracePeriod)
}

// forcedOut looks for a finalizer that was removed, and for a later delete that cannot have been the kubelet's.
func (p *life) forcedOut() (story string, by Actor) {
	removal, _ := p.removal()
	for _, v := range p.Versions {
		switch {
		case v.ByStep && v.leaving():
			return "", by
		case len(v.LostFinalizers) > 0:
			return fmt.Sprintf("its finalizer %s was removed at %s", v.LostFinalizers[0], clock(v.At.To)), v.Actor
		case !v.leaving() || !p.owedGrace() || v.ByCluster || p.seenToFinish(v) || p.writtenOff().overlaps(v.At):
		case v.DeletionGrace == nil || *v.DeletionGrace >= *p.GracePeriod:
		// A kubelet that is shutting down gives a pod only the time that it has.
		case p.SlowToStop && v.At.To < after(removal.At.From, time.Duration(*p.GracePeriod)*time.Second) && !p.shutdownsMet().overlaps(v.At):
			return fmt.Sprintf("evicted at %s, and at %s its grace period was cut from %ds to %ds while it was still stopping",
				clock(removal.At.To), clock(v.At.To), *p.GracePeriod, *v.DeletionGrace), v.Actor
		case p.silentAt(v.At):
			return fmt.Sprintf("deleted by force at %s, while its node was silent and may still have been running it", clock(v.At.To)), v.Actor
		}
	}
	return "", by
}

// seenToFinish reports whether the pod had finished by that version, and not just been marked so with no kubelet there to tell.
func (p *life) seenToFinish(v PodVersion) bool {
	if !finished(v.Phase) {
		return false
	}
	end := p.Versions[slices.IndexFunc(p.Versions, func(v PodVersion) bool { return finished(v.Phase) })]
	return p.timing.ordinary(end.Actor) || !p.silentAt(end.At) || p.excused(mayFinish, nil).overlaps(end.At) || p.writtenOff().overlaps(end.At)
}

// silentAt reports whether the pod's node had been silent for so long that no write of its kubelet's was on the way.
func (p *life) silentAt(write Interval) bool {
	for i, change := range p.host.Health {
		if change.Health == scenario.Silent && change.At.To <= write.From-p.timing.slack && write.To < p.host.healthEnds(i).From {
			return true
		}
	}
	return false
}
