package evictor

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

// An informer would not do here. It holds a whole list of full objects in
// memory where the server cannot stream one, waits for ever on a 1.18 server
// that ignores its request to stream, may start from an outdated list, and does
// not say whether versions were missed, which decides if a taint is new.

const (
	shortestReconnect = 100 * time.Millisecond
	longestReconnect  = 5 * time.Second
	// relistAfter is how often a feed is listed while it cannot be watched.
	relistAfter = time.Minute
	// maxPageDoublings leads to a page that holds any cluster.
	maxPageDoublings = 12
	// unservedWait is how often a resource is asked for that the API server lacks. An upgrade may bring it.
	unservedWait = time.Minute
)

var errWatchClosed = errors.New("the watch closed at once")

// sighting says how and when an object was seen.
type sighting struct {
	at time.Time
	// event is empty for an item of a list.
	event watch.EventType
	// list numbers the list that it was in, or that the watch follows.
	list int
}

// live means that no version before this one was missed.
func (s sighting) live() bool { return s.event != "" }

// feed is where the objects of one resource go.
type feed struct {
	resource string
	link     *link
	observe  func(runtime.Object, sighting) error
	// listed is called at the end of each list, to drop what it did not hold.
	listed func(list int)
}

// newFeed returns a feed that calls both functions under the controller's lock.
func newFeed[T runtime.Object](c *Controller, resource string, l *link, observe func(T, sighting), listed func(list int)) feed {
	return feed{
		resource: resource,
		link:     l,
		observe: func(object runtime.Object, how sighting) error {
			typed, ok := object.(T)
			if !ok {
				return fmt.Errorf("got a %T among %s", object, resource)
			}
			c.mu.Lock()
			defer c.mu.Unlock()
			how.at, l.behind = c.clock.now(), false
			observe(typed, how)
			return nil
		},
		listed: func(list int) {
			c.mu.Lock()
			defer c.mu.Unlock()
			listed(list)
			if c.podsListed && c.nodesListed && !ofDevices(resource) {
				c.log.Info("Synced", "nodes", len(c.nodes), "pods", len(c.pods), "countdowns", c.countdowns.Len())
			}
			c.nudge()
		},
	}
}

// cursor is how far a feed has got.
type cursor struct {
	list int
	// version is empty when a new list is needed.
	version string
	// brokenSince is zero while all is well.
	brokenSince time.Time
	listedAt    time.Time
	// next continues a list that is under way, whose last page came at pagedAt.
	next    string
	pagedAt time.Time
	// abandoned counts the lists in a row that could not be paged through. Each doubles the page.
	abandoned int
	// doubted means that the last watch stayed silent about something that a read had shown.
	doubted bool
}

// follow lists and watches until ctx ends.
func (c *Controller) follow(ctx context.Context, f feed) {
	var at cursor
	for ctx.Err() == nil {
		var err error
		if at.version == "" || at.doubted || !at.brokenSince.IsZero() && time.Since(later(at.brokenSince, at.listedAt)) >= relistAfter {
			err = c.list(ctx, f, &at)
		}
		if at.version != "" { // A list that cannot begin must not keep a watch from going on.
			if err != nil {
				c.report(ctx, Watching, err, "resource", f.resource)
			}
			err = c.watch(ctx, f, &at)
		}
		if err == nil {
			at.doubted = c.isBehind(f.link)
			continue
		}
		if ofDevices(f.resource) && apierrors.IsNotFound(err) {
			at = cursor{list: at.list + 1}
			c.answered(f.link)
			f.listed(at.list)
			_ = sleep.For(ctx, unservedWait)
			continue
		}
		expired := apierrors.IsResourceExpired(err) || apierrors.IsGone(err) ||
			apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
		if expired {
			at.version = ""
		} else {
			c.report(ctx, Watching, err, "resource", f.resource)
		}
		if at.brokenSince.IsZero() {
			at.brokenSince = time.Now()
		}
		_ = sleep.For(ctx, reconnectWait(time.Since(at.brokenSince)))
	}
}

func reconnectWait(brokenFor time.Duration) time.Duration {
	return min(max(brokenFor/10, shortestReconnect), longestReconnect)
}

// list reads the current state a page at a time. It takes up a list where that
// failed, since a server that refuses one request in a hundred may never let a long one end.
func (c *Controller) list(ctx context.Context, f feed, at *cursor) error {
	if ofDevices(f.resource) {
		c.awaitAnswer(f.link) // so that a missing permission shows in Staleness
	}
	for {
		page, err := c.api.listPage(ctx, f.resource, at.next, pageSize<<min(at.abandoned, maxPageDoublings))
		if err != nil {
			if at.next != "" && (apierrors.IsResourceExpired(err) || time.Since(at.pagedAt) >= relistAfter) {
				at.next = ""
				at.abandoned++
			}
			return err
		}
		if at.next == "" {
			at.list++
		}
		at.version = "" // a watch from there would now go back in time
		position, err := meta.ListAccessor(page)
		if err != nil {
			return err
		}
		err = meta.EachListItem(page, func(item runtime.Object) error { return f.observe(item, sighting{list: at.list}) })
		if err != nil {
			return err
		}
		if at.next, at.pagedAt = position.GetContinue(), time.Now(); at.next == "" {
			at.version, at.listedAt, at.abandoned, at.doubted = position.GetResourceVersion(), time.Now(), 0, false
			c.answered(f.link)
			f.listed(at.list)
			return nil
		}
	}
}

// watch follows one watch request to its end.
func (c *Controller) watch(ctx context.Context, f feed, at *cursor) error {
	ctx, cancel := context.WithTimeout(ctx, watchLifetime+requestTimeout)
	defer cancel()
	c.awaitAnswer(f.link)
	defer c.awaitAnswer(f.link)
	w, err := c.api.watch(ctx, f.resource, at.version)
	if err != nil {
		return err
	}
	defer func() {
		w.Stop()
		for range w.ResultChan() { // closed when its goroutine ends
		}
	}()
	defer context.AfterFunc(ctx, w.Stop)()

	// A server that is going down or coming up also accepts watches, only to close them.
	proven := time.After(shortestReconnect)
	for {
		select {
		case <-proven:
			proven = nil
			c.answered(f.link)
			if !at.brokenSince.IsZero() {
				at.brokenSince = time.Time{}
				c.retryNow()
			}
		case event, open := <-w.ResultChan():
			if !open && proven != nil {
				return errWatchClosed
			}
			if !open {
				return nil
			}
			if err := f.deliver(event, at); err != nil {
				return err
			}
		}
	}
}

func (f feed) deliver(event watch.Event, at *cursor) error {
	if event.Type == watch.Error {
		return apierrors.FromObject(event.Object)
	}
	object, err := meta.Accessor(event.Object)
	if err != nil {
		return err
	}
	if event.Type != watch.Bookmark {
		if err := f.observe(event.Object, sighting{event: event.Type, list: at.list}); err != nil {
			return err
		}
	}
	at.version = object.GetResourceVersion()
	return nil
}
