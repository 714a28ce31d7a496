package main

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	informers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

// span holds the instant at which something happened.
type span struct{ from, to time.Time }

// record is what the watches showed of the nodes and their pods.
type record struct {
	stop context.CancelFunc

	mu    sync.Mutex
	nodes map[string]*nodeRecord
	// writes are the harness's own, by the resourceVersion that they made.
	writes map[string]span
}

type nodeRecord struct {
	latest   *corev1.Node
	versions []nodeVersion
	pods     map[string]*podRecord
}

type nodeVersion struct {
	version string
	seen    time.Time
	taints  []corev1.Taint
}

type podRecord struct {
	name        string
	created     time.Time
	tolerations []corev1.Toleration
	// evicted is nil while it runs.
	evicted *span
	marked  bool
}

func startRecord(ctx context.Context, client kubernetes.Interface) (*record, error) {
	r := &record{nodes: map[string]*nodeRecord{}, writes: map[string]span{}}
	ctx, r.stop = context.WithCancel(ctx)
	for _, informer := range []cache.SharedIndexInformer{
		informers.NewFilteredNodeInformer(client, 0, nil, func(o *metav1.ListOptions) { o.LabelSelector = corev1.LabelTopologyZone }),
		informers.NewPodInformer(client, namespace, 0, nil),
	} {
		handler, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { r.observe(object, false) },
			UpdateFunc: func(_, object any) { r.observe(object, false) },
			DeleteFunc: func(object any) { r.observe(object, true) },
		})
		if err != nil {
			return r, err
		}
		go informer.RunWithContext(ctx)
		if !cache.WaitForCacheSync(ctx.Done(), handler.HasSynced) {
			return r, ctx.Err()
		}
	}
	return r, nil
}

func (r *record) observe(object any, gone bool) {
	now := time.Now()
	if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = missed.Obj
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch o := object.(type) {
	case *corev1.Node:
		if r.nodes[o.Name] == nil {
			r.nodes[o.Name] = &nodeRecord{pods: map[string]*podRecord{}}
		}
		n := r.nodes[o.Name]
		if n.latest != nil && n.latest.ResourceVersion != o.ResourceVersion {
			n.versions = append(n.versions, nodeVersion{o.ResourceVersion, now, o.Spec.Taints})
		}
		n.latest = o
	case *corev1.Pod:
		pods := r.nodes[o.Spec.NodeName].pods
		if pods[o.Name] == nil {
			pods[o.Name] = &podRecord{name: o.Name, created: o.CreationTimestamp.Time, tolerations: o.Spec.Tolerations}
		}
		if p := pods[o.Name]; p.evicted == nil && (gone || o.DeletionTimestamp != nil) {
			p.evicted = new(deletionSpan(o, now))
			p.marked = slices.ContainsFunc(o.Status.Conditions, func(c corev1.PodCondition) bool {
				return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue
			})
		}
	}
}

// deletionSpan uses the second that the API server wrote down, so that a slow watch hides no early eviction.
func deletionSpan(p *corev1.Pod, seen time.Time) span {
	if p.DeletionTimestamp == nil || p.DeletionGracePeriodSeconds == nil {
		return span{seen, seen}
	}
	from := p.DeletionTimestamp.Add(-time.Duration(*p.DeletionGracePeriodSeconds) * time.Second)
	return span{from, from.Add(min(seen.Sub(from), time.Second))}
}

func (r *record) node(name string) *corev1.Node {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.nodes[name].latest.DeepCopy()
}

func (r *record) wrote(n *corev1.Node, at span) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writes[n.ResourceVersion] = at
}

func (r *record) remaining(nodes []string) (running int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range nodes {
		for _, p := range r.nodes[name].pods {
			if p.evicted == nil {
				running++
			}
		}
	}
	return running
}

// eviction sets a pod's deadline beside when it went.
type eviction struct {
	due, at time.Time
	// tolerated is for how many seconds the pod tolerated the taint.
	tolerated int64
}

func (e eviction) lateness() time.Duration { return e.at.Sub(e.due) }

// evictions lists those from nodes whose first write gave them one taint. It takes
// the start of that write and the end of each eviction, so lateness is never understated.
func (r *record) evictions(nodes []string) (all []eviction) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range nodes {
		n := r.nodes[name]
		start, taint := r.writes[n.versions[0].version].from, n.versions[0].taints[0]
		if taint.TimeAdded != nil {
			start = taint.TimeAdded.Time
		}
		for _, p := range n.pods {
			if p.evicted == nil {
				continue
			}
			e := eviction{due: start, at: p.evicted.to}
			if i := slices.IndexFunc(p.tolerations, func(t corev1.Toleration) bool { return t.Key == taint.Key }); i >= 0 {
				e.tolerated = *p.tolerations[i].TolerationSeconds
				e.due = start.Add(time.Duration(e.tolerated) * time.Second)
			}
			all = append(all, e)
		}
	}
	return all
}
