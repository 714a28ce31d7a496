package history

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// WorkloadLabel is on a workload's pods, with its name as the value.
const WorkloadLabel = "evictcheck.io/workload"

// usualVersions are those of a pod that is created, started, marked, deleted and removed.
const usualVersions = 5

// attribute says when the write that a watch showed was made, and by whom. A request that made it narrows the one and settles the other.
func (b *builder) attribute(seen Event, cause Fact) (judge.Interval, judge.Actor) {
	at := b.interval(seen.At)
	if b.played() {
		at.From, at.To = max(at.From, 0), max(at.To, 0)
	}
	if request, ok := b.requests[cause]; ok {
		sent := b.interval(request.At)
		return judge.Interval{From: max(at.From, sent.From), To: min(at.To, sent.To)}, request.By
	}
	return at, seen.By
}

func (b *builder) addPods(events []Event) {
	index, generations := map[types.UID]int{}, map[string]int{}
	var last, version judge.PodVersion // Comparing them moves them to the heap, so they are made once.
	for _, e := range events {
		seen, ok := e.What.(PodSeen)
		if !ok {
			continue
		}
		version = b.podVersion(e, seen)
		i, known := index[seen.UID]
		if !known {
			pod := judge.Pod{Name: seen.Name, UID: string(seen.UID), Workload: seen.Labels[WorkloadLabel], Requested: b.requested[seen.UID]}
			if w := slices.IndexFunc(b.h.Workloads, func(w judge.Workload) bool { return w.Name == pod.Workload }); w >= 0 {
				pod.Requested = b.h.Workloads[w].Tolerations
			}
			pod.Protections, pod.Claims = b.protections(seen), b.reserved[seen.UID]
			name := cmp.Or(pod.Workload, seen.ownName())
			if !b.played() {
				name = seen.Namespace + "/" + seen.Name
				pod.Name, pod.Workload, pod.Requested = name, b.admitOwner(seen), seen.Spec.Tolerations
			}
			generations[name]++
			pod.Label, pod.Versions = scenario.PodLabel(name, generations[name]), append(make([]judge.PodVersion, 0, usualVersions), version)
			index[seen.UID], b.h.Pods = len(b.h.Pods), append(b.h.Pods, pod)
			continue
		}
		pod := &b.h.Pods[i]
		last = pod.Versions[len(pod.Versions)-1]
		// The kubelet writes the phase in its own time, so the request does not date it.
		if request, ok := b.requests[PodFinished(seen.UID)]; ok && !seen.Leaving() && !Finished(last.Phase) && Finished(version.Phase) {
			version.Actor = request.By
		}
		if version.Actor == (judge.Actor{}) {
			version.ByCluster = byDisruptor(last, version)
		}
		b.followRemoval(pod, &version, e, seen)
		version.At.From = max(version.At.From, last.At.From)
		version.At.To = max(version.At.To, version.At.From)
		if last.At, last.Actor = version.At, version.Actor; !reflect.DeepEqual(&last, &version) {
			pod.Versions = append(pod.Versions, version)
		}
	}
}

// Finished reports whether a pod's containers have ended for good.
func Finished(phase corev1.PodPhase) bool {
	return phase == corev1.PodSucceeded || phase == corev1.PodFailed
}

func (b *builder) podVersion(e Event, seen PodSeen) judge.PodVersion {
	version := judge.PodVersion{
		Node: seen.Spec.NodeName, Phase: seen.Status.Phase, Reason: seen.Status.Reason, Deleting: seen.DeletionTimestamp != nil, Gone: seen.Gone,
	}
	for _, c := range seen.Status.Conditions {
		if c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue {
			version.DisruptionTarget, version.DisruptionReason = true, c.Reason
		}
	}
	var cause Fact = Wrote{seen.UID, seen.ResourceVersion}
	if seen.Leaving() {
		cause = PodDeleted(seen.UID)
	}
	version.At, version.Actor = b.attribute(e, cause)
	if node := b.node(version.Node); node != nil {
		version.Node = node.Name
	}
	// What a watch brings is never changed, so versions share its list where they can.
	reserved := func(t corev1.Toleration) bool { return slices.Contains(b.Info.ReservedTaints, t.Key) }
	if version.Tolerations = slices.Clip(seen.Spec.Tolerations); slices.ContainsFunc(version.Tolerations, reserved) {
		version.Tolerations = slices.DeleteFunc(slices.Clone(version.Tolerations), reserved)
	}
	if len(version.Tolerations) == 0 {
		version.Tolerations = nil
	}
	return version
}

func (b *builder) addNodes(events []Event) {
	var last, version judge.NodeVersion
	for _, e := range events {
		seen, ok := e.What.(NodeSeen)
		if !ok || b.node(seen.Name) == nil {
			continue
		}
		node := b.node(seen.Name)
		last, version = judge.NodeVersion{}, b.nodeVersion(e, seen)
		if !b.played() {
			followHealth(node, seen, version)
		}
		if b.played() && e.At.To.Before(b.Start) {
			node.Versions = nil // of its making, only how it was left counts
		} else if len(node.Versions) > 0 {
			last = node.Versions[len(node.Versions)-1]
		}
		if last.At, last.Actor = version.At, version.Actor; !reflect.DeepEqual(&last, &version) {
			node.Versions = append(node.Versions, version)
		}
	}
}

func (b *builder) nodeVersion(e Event, seen NodeSeen) judge.NodeVersion {
	version := judge.NodeVersion{
		Deleted: seen.Gone,
		ShuttingDown: slices.ContainsFunc(seen.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue && strings.Contains(c.Message, mark.ShutdownMessage)
		}),
	}
	var cause Fact = Wrote{seen.UID, seen.ResourceVersion}
	if seen.Gone {
		cause = NodeDeleted(seen.UID)
	}
	version.At, version.Actor = b.attribute(e, cause)
	if b.Info.Settings != nil && b.Scenario.FailsNodes() {
		version.Zone = cmp.Or(seen.Labels[corev1.LabelFailureDomainBetaZone], seen.Labels[corev1.LabelTopologyZone])
		_, version.Uncounted = seen.Labels[mark.UncountedLabel]
	}
	for _, taint := range seen.Spec.Taints {
		if slices.Contains(b.Info.ReservedTaints, taint.Key) {
			continue
		}
		version.Taints = append(version.Taints, b.taint(taint))
	}
	return version
}

func (b *builder) taint(taint corev1.Taint) judge.Taint {
	shown := judge.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect}
	if !taint.TimeAdded.IsZero() {
		shown.TimeAdded = new(taint.TimeAdded.Sub(b.ClusterStart()))
	}
	return shown
}
