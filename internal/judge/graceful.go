package judge

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// Protections are what bears on how a pod may be removed. A history without them is not judged by them.
type Protections struct {
	// GracePeriod is its terminationGracePeriodSeconds.
	GracePeriod *int64 `json:"gracePeriodSeconds,omitempty"`
	// SlowToStop means that its kubelet lets all of that time pass.
	SlowToStop bool `json:"slowToStop,omitempty"`
	// Finalizers are those that it was created with, and that nobody has reason to remove.
	Finalizers []string `json:"finalizers,omitempty"`
	// Budget means that a PodDisruptionBudget which allows nothing selects it.
	Budget bool `json:"disruptionBudget,omitempty"`
}

// checkRemovals holds each pod to graceful-deletion.
func (j *judgement) checkRemovals() {
	var findings []Finding
	for _, p := range j.lives {
		if p.owedGrace() {
			j.exercised |= setOf(GracefulDeletion)
		}
		story, by := p.wrongGrace()
		if story == "" {
			// Only the first delete bears an evictor's mark; among strangers, what follows may be anyone's.
			if story, by = p.forcedOut(); j.timing.shared && !by.BySubject {
				by.ByCluster = true
			}
		}
		switch f := finding(GracefulDeletion, p.Label, story); {
		case story == "":
		case by.ByCluster:
			f.Message = p.Label + ": " + story
			j.foreign = append(j.foreign, f)
		default:
			findings = append(findings, f)
		}
	}
	j.reportOnce(findings)
}

// owedGrace reports whether the pod was evicted while it had containers to stop. The API itself gives none to the rest.
func (p *life) owedGrace() bool {
	v, removed := p.removal()
	return removed && !v.ByStep && !v.ByCluster && p.GracePeriod != nil && v.DeletionGrace != nil &&
		v.Node != "" && !finished(v.Phase) && !p.writtenOff().overlaps(v.At)
}

// writtenOff is when the pod's node is known to run nothing, so that forcing does no harm.
func (p *life) writtenOff() spans {
	if p.host == nil {
		return nil
	}
	return merged(slices.Concat(p.host.when(func(v NodeVersion) bool { return v.Deleted }), p.host.outOfService()))
}

// outOfService is when the node may have been both down and declared so.
func (n Node) outOfService() (both spans) {
	declared := n.when(NodeVersion.declaredOutOfService)
	for _, down := range n.while(func(c HealthChange) bool { return c.Health != scenario.Ready }) {
		both = append(both, declared.within(down)...)
	}
	return both
}

func (v NodeVersion) declaredOutOfService() bool {
	return slices.ContainsFunc(v.Taints, func(t Taint) bool { return t.Key == corev1.TaintNodeOutOfService })
}

// wrongGrace looks at the delete that began the eviction. A kubelet's own delete is never the first.
func (p *life) wrongGrace() (story string, by Actor) {
	v, _ := p.removal()
	if !p.owedGrace() || *v.DeletionGrace == *p.GracePeriod {
		return "", by
	}
	return fmt.Sprintf("deleted at %s with a grace period of %ds, though its own is %ds", clock(v.At.To), *v.DeletionGrace, *p.GracePeriod), v.Actor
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
		case !v.leaving() || !p.owedGrace() || v.ByCluster || finished(v.Phase) || p.writtenOff().overlaps(v.At):
		case v.DeletionGrace == nil || *v.DeletionGrace >= *p.GracePeriod:
		case p.SlowToStop && v.At.To < after(removal.At.From, time.Duration(*p.GracePeriod)*time.Second):
			return fmt.Sprintf("evicted at %s, and at %s its grace period was cut from %ds to %ds while it was still stopping",
				clock(removal.At.To), clock(v.At.To), *p.GracePeriod, *v.DeletionGrace), v.Actor
		case p.silentThroughout(Interval{v.At.From - p.timing.slack, v.At.To}):
			return fmt.Sprintf("deleted by force at %s, while its node was silent and may still have been running it", clock(v.At.To)), v.Actor
		}
	}
	return "", by
}

func (p *life) silentThroughout(during Interval) bool {
	for i, change := range p.host.Health {
		if change.Health == scenario.Silent && change.At.To <= during.From && during.To < p.host.healthEnds(i).From {
			return true
		}
	}
	return false
}

var waiveBudget = setOf(DisruptionBudget)

// heldBack is the waiver of disruption-budget: once due, the pod may go at any time, or never.
func (c *choices) heldBack() {
	if len(c.windows) > 0 {
		c.allow(Interval{merged(c.windows)[0].From, Never})
	}
}
