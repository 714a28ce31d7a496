package mutants

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
)

// settle returns, in virtual time, once all else that happens at this instant
// has happened. It keeps a mutant from racing a step, so that a seed gives one outcome.
func settle() { time.Sleep(time.Nanosecond) }

type sighting[T runtime.Object] struct {
	object T
	// listed means that it was there when the controller started.
	listed, deleted bool
}

// inbox holds what an informer has seen until the controller takes it.
type inbox[T runtime.Object] struct {
	mu   sync.Mutex
	seen []sighting[T]
}

func (in *inbox[T]) take() []sighting[T] {
	in.mu.Lock()
	defer in.mu.Unlock()
	seen := in.seen
	in.seen = nil
	return seen
}

// fill watches a resource until ctx ends, and rings bell after each sighting.
func (in *inbox[T]) fill(ctx context.Context, c *controller, resource string, kind T, bell chan<- struct{}) {
	add := func(object any, how sighting[T]) {
		if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = missed.Obj
		}
		how.object = object.(T)
		in.mu.Lock()
		defer in.mu.Unlock()
		in.seen = append(in.seen, how)
		select {
		case bell <- struct{}{}:
		default: // It is ringing already.
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: c.source(resource, cache.NewListWatchFromClient(c.client.RESTClient(), resource, metav1.NamespaceAll, fields.Everything())),
		ObjectType:    kind,
		Handler: cache.ResourceEventHandlerDetailedFuncs{
			AddFunc:    func(object any, listed bool) { add(object, sighting[T]{listed: listed}) },
			UpdateFunc: func(_, object any) { add(object, sighting[T]{}) },
			DeleteFunc: func(object any) { add(object, sighting[T]{deleted: true}) },
		},
	})
	informer.RunWithContext(ctx)
}
