package apiserver

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

type event struct {
	kind    watch.EventType
	version *version
	// failure is what an event of the kind Error has instead.
	failure *metav1.Status
}

func (e event) object() runtime.Object {
	if e.failure != nil {
		return e.failure
	}
	return e.version.obj
}

// watcher queues the events of one watch. The server's lock guards it.
type watcher struct {
	server *Server
	filter filter
	queue  []event
	ended  bool
	// ready is a condition variable because waiting on one lets a bubble's clock run.
	ready    sync.Cond
	cleanUps []func() bool
}

// watch starts a watch that lasts until it is ended, times out, or ctx is done.
func (s *Server) watch(ctx context.Context, at address, options *metav1.ListOptions) (*watcher, error) {
	f, err := newFilter(at, options)
	if err != nil {
		return nil, err
	}
	from, err := s.parseRevision(options.ResourceVersion)
	if err != nil {
		return nil, err
	}
	t := s.table(at.resource)
	w := &watcher{server: s, filter: f}
	w.ready.L = &s.mu

	switch initial := options.SendInitialEvents; {
	case initial == nil && from == 0, initial != nil && *initial:
		for _, v := range t.sorted(f) {
			w.push(watch.Added, v)
		}
		if initial != nil && options.AllowWatchBookmarks {
			w.bookmark(map[string]string{metav1.InitialEventsAnnotationKey: "true"})
		}
	case from == 0:
	case from < t.forgotten:
		// The real server accepts the watch, and ends it with an event.
		expired := apierrors.NewResourceExpired(fmt.Sprintf("too old resource version: %d (%d)", from, t.forgotten)).Status()
		w.queue, w.ended = []event{{kind: watch.Error, failure: &expired}}, true
		return w, nil
	default:
		next := sort.Search(len(t.changes), func(i int) bool { return t.changes[i].revision > from })
		for _, c := range t.changes[next:] {
			w.observe(c)
		}
	}

	t.watchers = append(t.watchers, w)
	w.cleanUps = append(w.cleanUps, context.AfterFunc(ctx, w.stop))
	if seconds := options.TimeoutSeconds; seconds != nil && *seconds > 0 {
		bookmarks := options.AllowWatchBookmarks
		w.cleanUps = append(w.cleanUps, time.AfterFunc(time.Duration(*seconds)*time.Second, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			if bookmarks && !w.ended {
				w.bookmark(nil)
			}
			w.end()
		}).Stop)
	}
	return w, nil
}

// observe queues a change as the filter sees it: an object that starts to match
// is added, and one that stops is deleted.
func (w *watcher) observe(c change) {
	switch before, after := w.filter.matches(c.before), !c.removed && w.filter.matches(c.after); {
	case before && after:
		w.push(watch.Modified, c.after)
	case after:
		w.push(watch.Added, c.after)
	case before && c.removed:
		w.push(watch.Deleted, c.after)
	case before:
		last := shallowCopy(c.before.obj)
		last.SetResourceVersion(c.after.obj.GetResourceVersion())
		w.push(watch.Deleted, &version{obj: last})
	}
}

func (w *watcher) bookmark(annotations map[string]string) {
	obj := w.filter.resource.newObject()
	obj.SetResourceVersion(w.server.resourceVersion())
	obj.SetAnnotations(annotations)
	w.push(watch.Bookmark, &version{obj: obj})
}

func (w *watcher) push(kind watch.EventType, v *version) {
	w.queue = append(w.queue, event{kind: kind, version: v})
	w.ready.Signal()
}

// take waits for events and returns them all; none means that the watch is
// over. It reuses spent, the slice that it last returned.
func (w *watcher) take(spent []event) []event {
	for len(w.queue) == 0 && !w.ended {
		w.ready.Wait()
	}
	events := w.queue
	w.queue = spent[:0]
	return events
}

// end takes no more events; those already queued are still delivered.
func (w *watcher) end() {
	w.ended = true
	t := w.server.table(w.filter.resource)
	t.watchers = slices.DeleteFunc(t.watchers, func(other *watcher) bool { return other == w })
	for _, cleanUp := range w.cleanUps {
		cleanUp()
	}
	w.ready.Signal()
}

// stop is end for callers that do not hold the lock.
func (w *watcher) stop() {
	w.server.mu.Lock()
	defer w.server.mu.Unlock()
	w.end()
}
