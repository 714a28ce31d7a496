package history

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

type (
	// DeviceSeen has the taints that a device's slice gave it.
	DeviceSeen struct {
		Name   string
		Taints []corev1.Taint
	}
	// Queued lasts while pods that are not among the events may have kept the subject at its rate limit.
	Queued struct{}
)

func (DeviceSeen) fact() {}
func (Queued) fact()     {}

// played reports whether a scenario made the objects. Otherwise all that is known of them is what was seen.
func (s Setting) played() bool { return s.APINodes != nil }

// admitNodes gives the history every node that was seen, under its own name.
func (b *builder) admitNodes(events []Event) {
	for _, e := range events {
		if seen, ok := e.What.(NodeSeen); ok && b.node(seen.Name) == nil {
			b.nodes[seen.Name], b.h.Nodes = len(b.h.Nodes), append(b.h.Nodes, judge.Node{Name: seen.Name})
		}
	}
}

// admitOwner gives the history the workload that controls a pod, and returns its name. It is on no node
// unless an event said so, since a watch does not tell where a workload could have come back.
func (b *builder) admitOwner(seen PodSeen) string {
	owner := metav1.GetControllerOfNoCopy(seen)
	if owner == nil {
		return ""
	}
	name := seen.Namespace + "/" + owner.Name
	if !slices.ContainsFunc(b.h.Workloads, func(w judge.Workload) bool { return w.Name == name }) {
		b.h.Workloads = append(b.h.Workloads, judge.Workload{
			Name: name, DaemonSet: owner.Kind == "DaemonSet", StatefulSet: owner.Kind == "StatefulSet", Job: owner.Kind == "Job", Tolerations: seen.Spec.Tolerations,
		})
	}
	return name
}

func (b *builder) addDevice(seen DeviceSeen, at judge.Interval) {
	if !slices.ContainsFunc(b.h.Devices, func(d judge.Node) bool { return d.Name == seen.Name }) {
		b.h.Devices = append(b.h.Devices, judge.Node{Name: seen.Name})
	}
	version := judge.NodeVersion{At: at}
	for _, taint := range seen.Taints {
		version.Taints = append(version.Taints, b.taint(taint))
	}
	b.h.AddDeviceVersion(seen.Name, version)
}

// followHealth reads from the Ready condition what a scenario would have known from its steps.
func followHealth(node *judge.Node, seen NodeSeen, version judge.NodeVersion) {
	now := judge.HealthChange{At: version.At, Health: scenario.Ready, Shutdown: version.ShuttingDown}
	last := judge.HealthChange{Health: scenario.Ready}
	if n := len(node.Health); n > 0 {
		last = node.Health[n-1]
	}
	if i := slices.IndexFunc(seen.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady }); i >= 0 {
		switch seen.Status.Conditions[i].Status {
		case corev1.ConditionTrue:
		case corev1.ConditionFalse:
			now.Health = scenario.NotReady
		case corev1.ConditionUnknown:
			now.Health = scenario.Silent
		}
	}
	if now.Health != last.Health || now.Shutdown != last.Shutdown {
		node.Health = append(node.Health, now)
	}
}
