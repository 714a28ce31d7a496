package judge

import (
	"fmt"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// collectorPeriod is how often the pod garbage collector looks for pods on nodes that are out of service.
const collectorPeriod = 20 * time.Second

// checkFailovers is the part of node-failure that comes after the eviction: a pod that no kubelet
// will remove is freed by the out-of-service taint, and its StatefulSet then replaces it.
func (j *judgement) checkFailovers() {
	h := j.history
	var findings []Finding
	for _, p := range j.lives {
		if since, due, stuck := p.stuck(h); stuck {
			findings = append(findings, finding(NodeFailure, p.Label,
				fmt.Sprintf("still terminating at %s, though its node had been down and out of service since %s", clock(due), clock(since))))
		}
	}
	j.reportOnce(findings)
	for _, workload := range h.Workloads {
		wentSilent := slices.ContainsFunc(h.nodesOf(workload), func(n Node) bool {
			return slices.ContainsFunc(n.Health, func(c HealthChange) bool { return c.Health == scenario.Silent })
		})
		if !workload.StatefulSet || !wentSilent || h.facesFailure(workload) {
			continue
		}
		if fault := (comeback{patient: true}).fault(workload, h, j.timing); fault != "" {
			f := finding(NodeFailure, workload.Name, fault)
			f.Kind = StayedDown
			j.report(f)
		}
	}
}

// stuck reports whether an evicted pod outstayed the collector. The out-of-service taint came
// in the same release as DisruptionTarget, and a history with no grace periods had no collector.
func (p *life) stuck(h History) (since, due time.Duration, stuck bool) {
	removal, removed := p.removal()
	if !removed || p.host == nil || p.GracePeriod == nil || !h.Conditions.DisruptionCondition || !p.timing.lifecycle {
		return 0, 0, false
	}
	// Once it has no grace left, only a finalizer can be holding it.
	stayed := h.End
	if i := slices.IndexFunc(p.Versions, func(v PodVersion) bool { return v.Gone || (v.DeletionGrace != nil && *v.DeletionGrace == 0) }); i >= 0 {
		stayed = p.Versions[i].At.From
	}
	undeclared := p.host.when(func(v NodeVersion) bool { return v.Deleted || !v.declaredOutOfService() })
	for i, change := range p.host.Health {
		if change.Health == scenario.Ready {
			continue
		}
		down := Interval{max(change.At.To+h.Conditions.allowanceFor(change.Health), removal.At.To), min(p.host.healthEnds(i).From, stayed)}
		for _, declared := range merged(append(p.timing.downtime(0), undeclared...)).gaps(down) {
			if due := declared.From + p.timing.stretch.of(collectorPeriod) + p.timing.slack; due < declared.To {
				return declared.From, due, true
			}
		}
	}
	return 0, 0, false
}

// namesTaken is when a StatefulSet cannot replace a pod, because the old one has yet to go.
func (h History) namesTaken(workload Workload) (taken spans) {
	if !workload.StatefulSet {
		return nil
	}
	for _, pod := range h.podsOf(workload) {
		removal, removed := pod.removal()
		if last := pod.Versions[len(pod.Versions)-1]; last.Gone {
			taken = append(taken, Interval{removal.At.From, last.At.To})
		} else if removed {
			taken = append(taken, Interval{removal.At.From, Never})
		}
	}
	return taken
}
