package rehearsal

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
	"github.com/evictcheck/evictcheck/internal/infra/kubelet"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/target/sim"
)

const (
	// setLabel is on every pod, with the index of its set. daemonLabel and that index are on the nodes of a DaemonSet's pods.
	setLabel    = "evictcheck.io/set"
	daemonLabel = "evictcheck.io/daemon-"
)

// loader fills a cluster.
type loader struct {
	*Cluster
	target *sim.Target
	// failed are the nodes that are not Ready as read.
	failed   map[string]bool
	shapes   map[setShape]*corev1.PodTemplateSpec
	kubelets map[string]*kubelet.Node
	// daemons has, for each node that has a pod, the sets of the DaemonSets there.
	daemons map[string][]string
	// endless is more than the pods could ask of any resource.
	endless corev1.ResourceList
	// sets are in the order of their labels, and originals have the pods that were read.
	sets      []loadedSet
	originals map[types.UID]*Pod
}

type setShape struct {
	set   string
	shape *manifest.Shape
}

type loadedSet struct {
	*Set
	workload *Workload
	// name is its controller's in the cluster.
	name string
}

func namespaceOf(ref manifest.Ref) string { return cmp.Or(ref.Namespace, metav1.NamespaceDefault) }

// InputError is an object that cannot be loaded.
type InputError struct{ manifest.Problem }

func refused(o *manifest.Object, err error) error {
	return &InputError{manifest.Problem{Place: o.Place, Err: fmt.Errorf("%s cannot be played: %w", o.Ref, err)}}
}

func load(ctx context.Context, target *sim.Target, c *Cluster) (*loader, error) {
	l := &loader{
		Cluster: c, target: target, failed: map[string]bool{}, shapes: map[setShape]*corev1.PodTemplateSpec{}, kubelets: map[string]*kubelet.Node{},
		daemons: map[string][]string{}, endless: corev1.ResourceList{corev1.ResourcePods: plenty}, originals: map[types.UID]*Pod{},
	}
	for _, node := range c.Nodes {
		if node.Node.Failed() {
			l.failed[node.Name] = true
		}
	}
	for _, w := range c.Workloads {
		for _, s := range w.Sets {
			if err := l.loadSet(w, s); err != nil {
				return nil, err
			}
		}
	}
	return l, l.loadNodes(ctx)
}

func (l *loader) loadSet(w *Workload, s *Set) error {
	id, loaded := strconv.Itoa(len(l.sets)), loadedSet{Set: s, workload: w}
	var owners []metav1.OwnerReference
	if owner, kind := l.controllerOf(s, id); owner != nil {
		if err := l.target.Load(owner); err != nil {
			return refused(cmp.Or(s.Read, &manifest.Object{Ref: s.Controller}), err)
		}
		owners, loaded.name = []metav1.OwnerReference{*metav1.NewControllerRef(owner, kind)}, owner.GetName()
	}
	l.sets = append(l.sets, loaded)
	kind := s.keeper()
	for i, p := range s.Pods {
		pod := l.podOf(p, id, kind)
		pod.OwnerReferences = owners
		if err := l.target.Load(pod); err != nil {
			return refused(p.Object, err)
		}
		l.originals[pod.UID] = &s.Pods[i]
		daemons := l.daemons[p.node()]
		if kind == daemonSet {
			daemons = append(daemons, id)
		}
		l.daemons[p.node()] = daemons
	}
	return nil
}

var plenty = resource.MustParse("1P")

// shaped is shared by the pods of a set that are alike.
func (l *loader) shaped(shape *manifest.Shape, id string) *corev1.PodTemplateSpec {
	if known := l.shapes[setShape{id, shape}]; known != nil {
		return known
	}
	t := &corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{}}, Spec: *shape.Spec.DeepCopy()}
	maps.Copy(t.Labels, shape.Labels)
	t.Labels[setLabel], t.Labels[mark.RunLabel], t.Spec.SchedulerName = id, sim.RunID, corev1.DefaultSchedulerName
	if len(t.Spec.Containers) == 0 {
		t.Spec.Containers = []corev1.Container{{Name: "main"}}
	}
	for _, container := range slices.Concat(t.Spec.InitContainers, t.Spec.Containers) {
		for _, asked := range []corev1.ResourceList{container.Resources.Requests, container.Resources.Limits} {
			for name := range asked {
				l.endless[name] = plenty
			}
		}
	}
	l.shapes[setShape{id, shape}] = t
	return t
}

func (l *loader) isReady(p Pod) bool {
	return p.node() != "" && !p.Detail.Unready && p.Pod.Phase != corev1.PodPending && !l.failed[p.node()]
}

func (l *loader) podOf(p Pod, id string, kind keeper) *corev1.Pod {
	shaped, longAgo := l.shaped(p.Detail.Shape, id), metav1.NewTime(time.Now().Add(-24*time.Hour))
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespaceOf(p.Ref), Name: p.Name, Labels: shaped.Labels}, Spec: shaped.Spec}
	pod.Spec.NodeName, pod.Spec.Tolerations, pod.Status.Phase = p.node(), shortened(p), corev1.PodPending
	switch kind {
	case statefulSet:
		pod.Labels = maps.Clone(pod.Labels)
		pod.Labels[appsv1.StatefulSetPodNameLabel] = p.Name
	case job:
		pod.Finalizers = []string{batchv1.JobTrackingFinalizer}
	case kubeletItself: // Its kubelet would make the mirror again.
		pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	}
	if !p.Pod.Deleted.IsZero() {
		pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = &longAgo, new(int64(corev1.DefaultTerminationGracePeriodSeconds))
	}
	if p.node() == "" {
		return pod
	}
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: longAgo}
	if !l.isReady(p) {
		// Nothing says that it would mend, so the kubelet is told to leave it as it is.
		ready.Status, pod.Annotations = corev1.ConditionFalse, map[string]string{mark.StatusAnnotation: "{}"}
	}
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, StartTime: &longAgo, Conditions: []corev1.PodCondition{ready}}
	return pod
}

// shortened makes a countdown that has begun end on time, though the evictor starts only with the outage.
// Kubernetes never moves a timer, so the seconds have no other effect.
func shortened(p Pod) []corev1.Toleration {
	if p.Left == nil {
		return p.Tolerations
	}
	tolerations := slices.Clone(p.Tolerations)
	for i, t := range tolerations {
		if t.TolerationSeconds != nil {
			tolerations[i].TolerationSeconds = new(int64(max(*p.Left, 0) / time.Second))
		}
	}
	return tolerations
}
