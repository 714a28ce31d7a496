package rehearsal

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
)

// caveatsOf names what was not read or is not played, where it bears on a workload's answer.
func (o *observer) caveatsOf(s *service, causes []Cause) (caveats []string) {
	w, before := s.Workload, s.before
	add := func(holds bool, caveat string) {
		if holds && !slices.Contains(caveats, caveat) {
			caveats = append(caveats, caveat)
		}
	}
	add(slices.ContainsFunc(causes, func(c Cause) bool { return c.Cause == causeNoRoom }), "no autoscaler is played, and one might add a node that fits")
	read, ready := 0, 0
	for _, s := range w.Sets {
		for _, p := range s.Pods {
			if read++; o.play.isReady(p) && p.Pod.Deleted.IsZero() {
				ready++
			}
		}
	}
	add(read > 0 && ready != before, fmt.Sprintf("%d of its pods were ready as read, and %d once the controllers had come to rest, so something that holds them back may not be played", ready, before))
	for _, s := range w.Sets {
		kind := s.keeper()
		if kind < replicaSet || kind == daemonSet {
			continue
		}
		sample := s.Read
		if len(s.Pods) > 0 {
			sample = s.Pods[0].Object
		}
		shape := sample.Detail.Shape
		add(s.Read == nil, "its "+s.Controller.Kind+" was not read, so one with the default settings was made from its pods")
		add(len(s.Pods) == 0, "none of its pods was read, so the scheduler placed them before the outage")
		add(len(w.Sets) > 1 && kind == replicaSet, "it is in mid-rollout, and is played as if that stood still")
		add(!manifest.BuiltIn(w.Ref.Kind), "the operator of "+w.Ref.Kind+" is not played, only its "+s.Controller.Kind)
		add(shape.Volumes || s.Read != nil && s.Read.Detail.Shape.Volumes, "volumes are not played: one that is tied to a node or a zone, or still attached there, holds a replacement back")
		add(shape.Devices, "its claims to devices are not played, so a replacement may find none free")
		add(shape.Spec.SchedulerName != "" && shape.Spec.SchedulerName != corev1.DefaultSchedulerName, "the default scheduler stood in for "+shape.Spec.SchedulerName)
		add(shape.Spec.PriorityClassName != "" && shape.Spec.Priority == nil, "its PriorityClass was not read, so it preempts no pod")
		add(selectsNamespaces(shape.Spec.Affinity), "its affinity selects namespaces, whose labels were not read")
		add(kind == job, "its pods are taken to run on, and never to finish")
		add(s.scale().BackoffLimitPerIndex != nil, "its backoffLimitPerIndex is not played")
		add(slices.ContainsFunc(sample.Templates[0].Tolerations, func(t corev1.Toleration) bool {
			return t.Operator == corev1.TolerationOpGt || t.Operator == corev1.TolerationOpLt
		}), "the operators Gt and Lt are played as on a default cluster, where they match nothing and new pods are refused")
		if sample.Pod != nil && kind == statefulSet {
			add(len(sample.Pod.Finalizers) > 0, "its pods' finalizers are not played, and hold a replacement back: "+strings.Join(sample.Pod.Finalizers, ", "))
		}
	}
	return caveats
}

func selectsNamespaces(affinity *corev1.Affinity) bool {
	var terms []corev1.PodAffinityTerm
	if affinity != nil && affinity.PodAffinity != nil {
		terms = append(terms, affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution...)
	}
	if affinity != nil && affinity.PodAntiAffinity != nil {
		terms = append(terms, affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution...)
	}
	return slices.ContainsFunc(terms, func(t corev1.PodAffinityTerm) bool { return t.NamespaceSelector.Size() > 0 })
}
