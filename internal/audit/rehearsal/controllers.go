package rehearsal

import (
	"math"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
)

// A set's controller is made anew, and not copied. Objects are read in part, so the hashes of their
// templates would not match their pods', and the controllers would begin a rollout. So there is no
// Deployment above a ReplicaSet, and the others replace a pod only once it has gone.

type controller interface {
	runtime.Object
	metav1.Object
}

// controllerOf returns nil for a set that none of Kubernetes' controllers keeps.
func (l *loader) controllerOf(s *Set, id string) (controller, schema.GroupVersionKind) {
	kind := s.keeper()
	if kind < replicaSet {
		return nil, schema.GroupVersionKind{}
	}
	meta := metav1.ObjectMeta{Namespace: namespaceOf(s.Controller), Name: s.Controller.Name}
	if kind != statefulSet { // whose pods are named after it
		meta.Name += "-" + id
	}
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{setLabel: id}}
	template, scale, wanted := l.templateOf(s, id), s.scale(), new(int32(s.wanted()))
	switch kind {
	case statefulSet:
		if first, _ := s.ordinals(); s.Read == nil {
			scale.Ordinals = &appsv1.StatefulSetOrdinals{Start: int32(first)}
		}
		return &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{
			Replicas: wanted, Selector: selector, Template: template, UpdateStrategy: appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
			PodManagementPolicy: scale.PodManagementPolicy, MinReadySeconds: scale.MinReadySeconds, Ordinals: scale.Ordinals,
		}}, appsv1.SchemeGroupVersion.WithKind("StatefulSet")
	case daemonSet:
		// Each pod is tied to its own node, so only where they run shows where the DaemonSet wants them.
		if len(s.Pods) > 0 {
			template.Spec.Affinity, template.Spec.NodeSelector = nil, map[string]string{daemonLabel + id: ""}
		}
		return &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{
			Selector: selector, Template: template, UpdateStrategy: appsv1.DaemonSetUpdateStrategy{Type: appsv1.OnDeleteDaemonSetStrategyType},
		}}, appsv1.SchemeGroupVersion.WithKind("DaemonSet")
	case job:
		return jobOf(meta, selector, template, scale, wanted), batchv1.SchemeGroupVersion.WithKind("Job")
	}
	return &appsv1.ReplicaSet{
		ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Replicas: wanted, Selector: selector, Template: template}, Status: l.statusOf(s),
	}, appsv1.SchemeGroupVersion.WithKind("ReplicaSet")
}

// jobOf makes a Job that keeps so many pods running, since nothing says when they would finish.
func jobOf(meta metav1.ObjectMeta, selector *metav1.LabelSelector, template corev1.PodTemplateSpec, scale manifest.Scale, running *int32) *batchv1.Job {
	spec := batchv1.JobSpec{
		Parallelism: running, Selector: selector, ManualSelector: new(true), Template: template,
		PodFailurePolicy: scale.PodFailurePolicy, PodReplacementPolicy: scale.PodReplacementPolicy,
	}
	if scale.BackoffLimit != nil {
		spec.BackoffLimit = new(max(*scale.BackoffLimit-scale.Failed, 0))
	} else if scale.BackoffLimitPerIndex != nil {
		spec.BackoffLimit = new(int32(math.MaxInt32))
	}
	return &batchv1.Job{ObjectMeta: meta, Spec: spec}
}

// statusOf spares the controller a write for each ReplicaSet, at 20 a second.
func (l *loader) statusOf(s *Set) appsv1.ReplicaSetStatus {
	status := appsv1.ReplicaSetStatus{ObservedGeneration: 1, TerminatingReplicas: new(int32)}
	for _, p := range s.Pods {
		if status.Replicas++; l.isReady(p) {
			status.ReadyReplicas++
		}
	}
	status.FullyLabeledReplicas, status.AvailableReplicas = status.Replicas, status.ReadyReplicas
	return status
}

// templateOf goes by the newest pod, if there is one. It has what admission would add to a replacement: sidecars, requests, tolerations and a priority.
func (l *loader) templateOf(s *Set, id string) corev1.PodTemplateSpec {
	source, tolerations := s.Read, []corev1.Toleration(nil)
	if len(s.Pods) > 0 {
		newest := slices.MaxFunc(s.Pods, func(a, b Pod) int { return a.Pod.Bound.Compare(b.Pod.Bound) })
		source, tolerations = newest.Object, newest.Tolerations
	} else {
		tolerations = source.Templates[0].Tolerations
	}
	shaped := l.shaped(source.Detail.Shape, id)
	template := *shaped.DeepCopy()
	template.Spec.Tolerations, template.Spec.SchedulingGates = slices.Clone(tolerations), nil
	if s.Read != nil {
		template.Spec.NodeName = s.Read.Templates[0].NodeName
	}
	return template
}

// ordinals are the least and the greatest that end the names of a StatefulSet's pods.
func (s *Set) ordinals() (first, last int) {
	first, last = math.MaxInt32, -1
	for _, p := range s.Pods {
		if ordinal, err := strconv.ParseUint(strings.TrimPrefix(p.Name, s.Controller.Name+"-"), 10, 30); err == nil {
			first, last = min(first, int(ordinal)), max(last, int(ordinal))
		}
	}
	return min(first, last+1), last
}
