package kubelet

import (
	"context"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// feed is a reflector's store that passes each object on at once. An informer would take it through three more goroutines.
type feed struct {
	changed, gone func(object any)
	// listed is given a whole list, before its items.
	listed func(objects []any)
	synced atomic.Bool
}

func (f *feed) Add(object any) error { return f.Update(object) }
func (f *feed) Resync() error        { return nil }

func (f *feed) Update(object any) error {
	f.changed(object)
	return nil
}

func (f *feed) Delete(object any) error {
	f.gone(object)
	return nil
}

func (f *feed) Replace(objects []any, _ string) error {
	f.listed(objects)
	for _, object := range objects {
		f.changed(object)
	}
	f.synced.Store(true)
	return nil
}

type source[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// follow fills a feed until ctx ends.
func follow[L runtime.Object](ctx context.Context, from source[L], selector string, kind runtime.Object, into *feed) {
	cache.NewReflectorWithOptions(listing{&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
			o.LabelSelector = selector
			return from.List(ctx, o)
		},
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			o.LabelSelector = selector
			return from.Watch(ctx, o)
		},
	}}, kind, into, cache.ReflectorOptions{MinWatchTimeout: time.Hour}).RunWithContext(ctx)
}

// listing makes a reflector begin with a list. By default it asks a watch for the
// initial state and waits for its closing bookmark, which 1.18 neither sends nor refuses.
type listing struct{ *cache.ListWatch }

func (listing) IsWatchListSemanticsUnSupported() bool { return true }

// boundPod is a pod that has a node.
type boundPod struct {
	// The fleet's lock guards these. latest is nil once the pod is gone.
	latest *corev1.Pod
	alarm  *time.Timer
	// failures counts the syncs in a row that failed. The queue gives a pod to one worker at a time.
	failures int
}

func (f *Fleet) nodeChanged(object any) {
	node := object.(*corev1.Node)
	if n := f.node(node.Name); n != nil && n.uid == node.UID {
		n.observe(node)
	}
}

func (f *Fleet) podChanged(object any) {
	pod := object.(*corev1.Pod)
	node := pod.Spec.NodeName
	if node == "" {
		return
	}
	f.mu.Lock()
	if f.pods[node] == nil {
		f.pods[node] = map[types.UID]*boundPod{}
	}
	p := f.pods[node][pod.UID]
	if p == nil {
		p = &boundPod{}
		f.pods[node][pod.UID] = p
	}
	p.latest = pod
	f.mu.Unlock()
	f.visit(p)
}

func (f *Fleet) podGone(object any) {
	pod := object.(*corev1.Pod)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.drop(pod.Spec.NodeName, pod.UID)
}

func (f *Fleet) podsListed(objects []any) {
	listed := map[types.UID]bool{}
	for _, object := range objects {
		listed[object.(*corev1.Pod).UID] = true
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for node, pods := range f.pods {
		for uid := range pods {
			if !listed[uid] {
				f.drop(node, uid)
			}
		}
	}
}

// drop needs f.mu.
func (f *Fleet) drop(node string, uid types.UID) {
	if p := f.pods[node][uid]; p != nil {
		p.latest = nil
	}
	if delete(f.pods[node], uid); len(f.pods[node]) == 0 {
		delete(f.pods, node)
	}
	if n := f.nodes[node]; n != nil {
		n.forget(uid)
	}
}
