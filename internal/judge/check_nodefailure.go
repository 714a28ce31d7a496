package judge

import (
	"fmt"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// node-failure: a failed node gets its NoExecute taint with timeAdded, at the pace that its zone allows, and
// loses it on recovery. Once it is declared out of service its evicted pods go, and a StatefulSet replaces them.
// It is core: no profile waives it, and --waive allows all that it finds.
var nodeFailure = check{
	requirement: oracle.NodeFailure,
	examines: func(j *judgement) (findings []Finding, tested bool) {
		h, zones := j.history, zonesOf(j.history, j.timing)
		for _, zone := range zones.all {
			fault, paced := zone.hasty()
			if tested = tested || paced; fault != "" {
				findings = append(findings, finding(oracle.NodeFailure, "", fault))
			}
		}
		for i, node := range h.Nodes {
			fault, followed := j.taintFault(i, &zones)
			switch {
			case fault == "":
				tested = tested || followed
			case j.timing.shared && len(node.Health) == 0 && !node.NullTimeAdded:
				j.overlook("node " + node.Name + ": " + fault)
			default:
				findings = append(findings, finding(oracle.NodeFailure, "", "node "+node.Name+": "+fault))
			}
		}
		return append(findings, j.failoverFindings()...), tested
	},
	unproven: func(j *judgement) string {
		if j.timing.lifecycle && j.history.blackoutUnheeded(j.timing) {
			return "every node was tainted as the last one failed, which may be a race in node lifecycle; let them fail a few seconds apart"
		}
		return ""
	},
	foreseen: func(j *judgement) bool {
		return slices.ContainsFunc(j.history.Nodes, func(n Node) bool {
			for i, c := range n.Health {
				if beginsShutdown := c.Shutdown && (i == 0 || !n.Health[i-1].Shutdown); c.Health != scenario.Ready && !beginsShutdown {
					return true
				}
			}
			return false
		})
	},
}

// nodeDuty is the taint that one change in a node's health calls for.
type nodeDuty struct {
	duty
	history  *History
	queues   queues
	change   HealthChange
	meddling spans
}

// taintFault says how a node's taints failed to follow its health, and whether that was put to the test.
func (j *judgement) taintFault(index int, zones *zones) (fault string, tested bool) {
	h, t, node := &j.history, &j.timing, j.history.Nodes[index]
	if node.NullTimeAdded {
		return "the API printed an unset timeAdded as null", true
	}
	if !t.lifecycle {
		return "", false
	}
	var shown []Taint
	var meddling spans
	for _, version := range node.Versions {
		now := failureTaints(version.Taints)
		if version.ByStep && !slices.EqualFunc(shown, now, func(a, b Taint) bool { return a.Key == b.Key }) {
			meddling = append(meddling, version.At)
		}
		for _, taint := range now {
			switch {
			case version.ByStep || taintSetOf(shown).has(taint):
			case taint.TimeAdded == nil:
				return fmt.Sprintf("taint %s came at %s without timeAdded", taint.Key, clock(version.At.To)), true
			case len(node.Health) == 0 || version.At.To < node.Health[0].At.From:
				return fmt.Sprintf("taint %s came at %s, while it was Ready", taint.Key, clock(version.At.To)), true
			}
		}
		shown = now
	}
	if at, kept := h.taintedInBlackout(node, *t); kept && len(meddling) == 0 {
		return "every node had failed, and at " + clock(at) + " it still had its NoExecute taint", true
	}
	for i, change := range node.Health {
		if change.Shutdown {
			continue // a node that shuts down may or may not fall silent
		}
		q := zones.queuesFor(index, change)
		owed := nodeDuty{duty{t, h.Conditions.allowanceFor(change.Health) + q.wait() + t.slack}, h, q, change, meddling}
		suited := node.when(func(v NodeVersion) bool { return v.Deleted || suitsHealth(v.Taints, change.Health) })
		lasted := Interval{change.At.To, min(node.healthEnds(i).From, h.End)}
		if late := overdue(owed, append(spans{{longAgo, change.At.To + owed.leeway}}, suited...)); late < lasted.To {
			return healthStory(change, late), true
		}
		tested = tested || (change.Health != scenario.Ready && suited.overlaps(lasted))
	}
	return "", tested
}

func suitsHealth(taints []Taint, health scenario.Health) bool {
	failure := failureTaints(taints)
	if key := health.TaintKey(); key != "" {
		return len(failure) == 1 && failure[0].Key == key
	}
	return len(failure) == 0
}

func healthStory(change HealthChange, overdue time.Duration) string {
	if change.Health == scenario.Ready {
		return fmt.Sprintf("it recovered at %s, and still had its NoExecute taint at %s", clock(change.At.To), clock(overdue))
	}
	return fmt.Sprintf("it turned %s at %s, and at %s %s was not its one NoExecute failure taint",
		change.Health, clock(change.At.To), clock(overdue), change.Health.TaintKey())
}

// collectorPeriod is how often the pod garbage collector looks for pods on nodes that are out of service.
const collectorPeriod = 20 * time.Second

// collectorDuty is the removal of an evicted pod from such a node.
type collectorDuty struct{ duty }

func (j *judgement) failoverFindings() (findings []Finding) {
	h := j.history
	for _, p := range j.lives {
		if since, due, stuck := p.stuck(h); stuck {
			findings = append(findings, finding(oracle.NodeFailure, p.Label,
				fmt.Sprintf("still terminating at %s, though its node had been down and out of service since %s", clock(due), clock(since))))
		}
	}
	for _, workload := range h.Workloads {
		if !workload.StatefulSet || !h.meets(workload, scenario.Silent) || h.facesFailure(workload) {
			continue
		}
		if fault := j.stayedDown(workload, comeback{patient: true}); fault != "" {
			f := finding(oracle.NodeFailure, workload.Name, fault)
			f.Kind = StayedDown
			findings = append(findings, f)
		}
	}
	return findings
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
		// The collector goes by the node's condition, and a node lifecycle that restarts takes the whole allowance again to set that.
		// On kind and on a cluster, any restart of the subject may be one of node lifecycle too.
		owed := collectorDuty{duty{&p.timing, h.Conditions.allowanceFor(change.Health)}}
		for _, declared := range merged(append(excused(owed, mayBeLate), undeclared...)).gaps(down) {
			if due := declared.From + p.timing.stretch.of(collectorPeriod) + p.timing.slack; due < declared.To {
				return declared.From, due, true
			}
		}
	}
	return 0, 0, false
}
