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

	"github.com/evictcheck/evictcheck/internal/history"
	"github.com/evictcheck/evictcheck/internal/judge"
)

// span holds the instant at which something happened.
type span = history.Span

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
	// events are what its history is built from. Of a pod they hold only the first sight and the eviction.
	events []history.Event
}

type nodeVersion struct {
	version string
	taints  []corev1.Taint
}

type podRecord struct {
	name        string
	tolerations []corev1.Toleration
	// evicted is nil while it runs.
	evicted *span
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
			n.versions = append(n.versions, nodeVersion{o.ResourceVersion, o.Spec.Taints})
			n.events = append(n.events, history.Event{What: history.NodeSeen{Node: o}, At: span{From: o.CreationTimestamp.Time, To: now}})
		}
		n.latest = o
	case *corev1.Pod:
		n := r.nodes[o.Spec.NodeName]
		if created := o.CreationTimestamp.Time; n.pods[o.Name] == nil {
			n.pods[o.Name] = &podRecord{name: o.Name, tolerations: o.Spec.Tolerations}
			n.events = append(n.events, history.Event{What: history.PodSeen{Pod: o}, At: span{From: created, To: created.Add(time.Second)}})
		}
		if p := n.pods[o.Name]; p.evicted == nil && (gone || o.DeletionTimestamp != nil) {
			p.evicted = new(deletionSpan(o, now))
			n.events = append(n.events, history.Event{What: history.PodSeen{Pod: o, Gone: gone}, At: *p.evicted})
		}
	}
}

// deletionSpan uses the second that the API server wrote down, so that a slow watch hides no early eviction.
func deletionSpan(p *corev1.Pod, seen time.Time) span {
	if p.DeletionTimestamp == nil || p.DeletionGracePeriodSeconds == nil {
		return span{From: seen, To: seen}
	}
	from := p.DeletionTimestamp.Add(-time.Duration(*p.DeletionGracePeriodSeconds) * time.Second)
	return span{From: from, To: from.Add(min(seen.Sub(from), time.Second))}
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
	record := r.nodes[n.Name]
	record.events = append(record.events, history.Event{What: history.Wrote{UID: n.UID, Version: n.ResourceVersion}, At: at, By: judge.Actor{ByStep: true}})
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
		start, taint := r.writes[n.versions[0].version].From, n.versions[0].taints[0]
		if taint.TimeAdded != nil {
			start = taint.TimeAdded.Time
		}
		for _, p := range n.pods {
			if p.evicted == nil {
				continue
			}
			e := eviction{due: start, at: p.evicted.To}
			if i := slices.IndexFunc(p.tolerations, func(t corev1.Toleration) bool { return t.Key == taint.Key }); i >= 0 {
				e.tolerated = *p.tolerations[i].TolerationSeconds
				e.due = start.Add(time.Duration(e.tolerated) * time.Second)
			}
			all = append(all, e)
		}
	}
	return all
}
