package runner

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/pkg/oracle"
	"github.com/evictcheck/evictcheck/pkg/scenario"
)

// maxClockDrift is how far wall time may part from monotonic time during a scenario.
const maxClockDrift = 500 * time.Millisecond

// history joins what the scenario did with what the watches showed. The record must be closed.
func (p *player) history(end time.Time, outages []outage) oracle.History {
	s, measured := p.played.Scenario, p.measure()
	h := oracle.History{
		Until: s.Until + p.held, End: end.Sub(p.start),
		Conditions: oracle.Conditions{
			Slack: measured.slack, ClockError: p.info.ClockError,
			NotReadyAllowance: p.info.NotReadyAllowance, SilentAllowance: p.info.SilentAllowance,
			DisruptionCondition: p.info.DisruptionCondition, Shared: p.info.Shared,
		},
		Steps: p.steps, Nodes: p.nodeHistories(), Pods: p.podHistories(), Workloads: p.workloads,
		Doubts: slices.Concat(p.record.doubts, p.sandbox.Doubts()),
	}
	if stretched := max(measured.slack, measured.needed) + p.backlog; stretched > measured.slack {
		h.Conditions.StretchedSlack = stretched
	}
	for _, id := range s.Requirements {
		h.About = append(h.About, oracle.Requirement(id))
	}
	if p.canary.ignored != nil {
		outages = append([]outage{*p.canary.ignored}, outages...)
	}
	for _, o := range outages {
		if o.ignored || (o.ready.After(p.start) && !o.killed.After(end)) {
			h.Outages = append(h.Outages, oracle.Outage{
				Killed: o.killed.Sub(p.start), Started: o.started.Sub(p.start), Ready: o.ready.Sub(p.start), CanaryIgnored: o.ignored,
			})
		}
	}
	for _, refusal := range p.refusals {
		h.Refusals = append(h.Refusals, p.interval(refusal))
	}
	for _, doubt := range []string{measured.doubt, clockDoubt(end.Round(0).Sub(p.start.Round(0)), end.Sub(p.start))} {
		if doubt != "" {
			h.Doubts = append(h.Doubts, doubt)
		}
	}
	return h
}

func clockDoubt(wall, monotonic time.Duration) string {
	if drift := (wall - monotonic).Abs(); drift > maxClockDrift {
		return "wall time jumped by " + drift.Round(100*time.Millisecond).String() + ": the machine slept, or its clock was set"
	}
	return ""
}

// dated narrows a sighting to the scenario's own request, if the write was one.
func (p *player) dated(seen, request span, byStep bool) oracle.Interval {
	at := p.interval(span{later(seen.from, p.start), later(seen.to, p.start)})
	if byStep {
		sent := p.interval(request)
		at = oracle.Interval{From: max(at.From, sent.From), To: min(at.To, sent.To)}
	}
	return at
}

func (p *player) podHistories() []oracle.Pod {
	var pods []oracle.Pod
	index, generations := map[types.UID]int{}, map[string]int{}
	for _, s := range p.record.pods {
		i, known := index[s.pod.UID]
		if !known {
			pod := oracle.Pod{Name: s.pod.Name, UID: string(s.pod.UID), Workload: s.pod.Labels[workloadLabel], Requested: p.created[s.pod.UID].Tolerations}
			if w := slices.IndexFunc(p.workloads, func(w oracle.Workload) bool { return w.Name == pod.Workload }); w >= 0 {
				pod.Requested = p.workloads[w].Tolerations
			}
			name := cmp.Or(pod.Workload, pod.Name)
			generations[name]++
			pod.Label = scenario.PodLabel(name, generations[name])
			i, index[s.pod.UID], pods = len(pods), len(pods), append(pods, pod)
		}
		version := p.podVersion(s)
		if known {
			last := pods[i].Versions[len(pods[i].Versions)-1]
			if p.podFinishes[s.pod.UID] && !s.leaving() && !finished(last.Phase) && finished(version.Phase) {
				version.ByStep = true
			}
			version.At.From = max(version.At.From, last.At.From)
			version.At.To = max(version.At.To, version.At.From)
			if last.At, last.ByStep = version.At, version.ByStep; reflect.DeepEqual(last, version) {
				continue
			}
		}
		pods[i].Versions = append(pods[i].Versions, version)
	}
	return pods
}

func (p *player) podVersion(s podSighting) oracle.PodVersion {
	request, byStep := p.podWrites[s.pod.ResourceVersion]
	if s.leaving() {
		request, byStep = p.podDeletes[s.pod.UID]
	}
	version := oracle.PodVersion{
		At: p.dated(s.at, request, byStep), Actor: oracle.Actor{ByStep: byStep}, Node: s.pod.Spec.NodeName,
		Phase: s.pod.Status.Phase, Reason: s.pod.Status.Reason, Deleting: s.pod.DeletionTimestamp != nil, Gone: s.gone,
		DisruptionTarget: slices.ContainsFunc(s.pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue
		}),
	}
	for name, node := range p.nodes {
		if node.apiName == s.pod.Spec.NodeName {
			version.Node = name
		}
	}
	for _, toleration := range s.pod.Spec.Tolerations {
		if !slices.Contains(p.info.ReservedTaints, toleration.Key) {
			version.Tolerations = append(version.Tolerations, toleration)
		}
	}
	return version
}

func (p *player) nodeHistories() []oracle.Node {
	var nodes []oracle.Node
	for _, name := range p.played.Scenario.Nodes() {
		played := p.nodes[name]
		node := oracle.Node{Name: name, Health: played.changes, NullTimeAdded: played.nullTimeAdded}
		var last oracle.NodeVersion
		for _, s := range p.record.nodes {
			if s.node.Name != played.apiName {
				continue
			}
			if s.at.to.Before(p.start) {
				node.Versions, last = nil, oracle.NodeVersion{} // of its making, only how it was left counts
			}
			version := p.nodeVersion(s, played)
			if last.At, last.ByStep = version.At, version.ByStep; !reflect.DeepEqual(last, version) {
				node.Versions, last = append(node.Versions, version), version
			}
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func (p *player) nodeVersion(s nodeSighting, played *playedNode) oracle.NodeVersion {
	request, byStep := p.nodeWrites[s.node.ResourceVersion]
	if s.gone {
		if byStep = played.deleted != nil; byStep {
			request = *played.deleted
		}
	}
	version := oracle.NodeVersion{
		At: p.dated(s.at, request, byStep), Actor: oracle.Actor{ByStep: byStep}, Deleted: s.gone,
		ShuttingDown: slices.ContainsFunc(s.node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue && strings.Contains(c.Message, target.ShutdownMessage)
		}),
	}
	for _, taint := range s.node.Spec.Taints {
		if slices.Contains(p.info.ReservedTaints, taint.Key) {
			continue
		}
		shown := oracle.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect}
		if !taint.TimeAdded.IsZero() {
			shown.TimeAdded = new(taint.TimeAdded.Sub(p.clusterStart()))
		}
		version.Taints = append(version.Taints, shown)
	}
	return version
}
