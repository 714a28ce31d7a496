// Package live lists and watches a cluster into a ledger. It sends no other request.
package live

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/infra/sleep"
	"github.com/evictcheck/evictcheck/internal/observe"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/cluster"
)

// RBAC is the manifest that grants what a watch needs.
//
//go:embed rbac.yaml
var RBAC string

// firstPause and longestPause bound the wait after a request that failed.
const firstPause, longestPause = 100 * time.Millisecond, 5 * time.Second

// Options configure a watch.
type Options struct {
	observe.Options
	// Lease is the evictor's, as NAMESPACE/NAME.
	Lease string
	// Round is how long each watch request lasts, in whole seconds; 0 means one. A write is dated to within a round and a half.
	Round time.Duration
	// Note, if set, hears of trouble with the API server, and of what may not be read.
	Note func(string)
}

// Watcher is a watch that has listed the cluster.
type Watcher struct {
	// Release is the API server's.
	Release string

	options Options
	client  client
	// offset is the cluster's clock minus this machine's.
	offset  time.Duration
	streams []*stream

	mu     sync.Mutex
	ledger *observe.Ledger
	// failing counts the streams whose last request failed.
	failing int
}

// Start lists all that bears on evictions.
func Start(ctx context.Context, config *rest.Config, o Options) (w *Watcher, err error) {
	if o.Round = cmp.Or(o.Round, time.Second); o.Note == nil {
		o.Note = func(string) {}
	}
	w = &Watcher{options: o}
	if w.client, err = newClient(config); err != nil {
		return nil, err
	}
	if w.Release, _, err = w.client.version(ctx); err != nil {
		return nil, fmt.Errorf("asking the cluster for its version: %w", err)
	}
	w.offset, o.ClockError, err = cluster.MeasureClock(ctx, func(ctx context.Context) (time.Time, error) {
		_, now, err := w.client.version(ctx)
		return now, err
	})
	if err != nil {
		return nil, fmt.Errorf("reading the cluster's clock: %w", err)
	}
	devices, err := w.client.devicePaths(ctx)
	if err != nil {
		return nil, fmt.Errorf("asking the cluster what it serves: %w", err)
	}
	o.Live, o.Unmarked = true, target.MinorOf(w.Release) < target.DisruptionConditionMinor
	began := w.now()
	w.ledger = observe.NewLedger(o.Options, began)

	add := func(resource observe.Resource, path, selector string) error {
		s := &stream{Watcher: w, resource: resource, path: path, selector: selector, known: map[objectName]string{}, complete: began}
		w.streams = append(w.streams, s)
		if err := s.list(ctx); err != nil {
			w.streams = w.streams[:len(w.streams)-1]
			return fmt.Errorf("listing %s: %w", resource, err)
		}
		return nil
	}
	// Claims come last. Without them no device reaches a pod, so that a part of the taints cannot pass for all.
	for _, resource := range []observe.Resource{observe.Slices, observe.Rules, observe.Claims} {
		if path := devices[resource]; path != "" && err == nil {
			err = add(resource, path, "")
		}
	}
	if err = w.doWithout(err, "evictions for a device get no verdict"); err != nil {
		return nil, err
	}
	if namespace, name, named := strings.Cut(o.Lease, "/"); named {
		err = add(observe.Leases, "/apis/coordination.k8s.io/v1/namespaces/"+namespace+"/leases", "metadata.name="+name)
		if err = w.doWithout(err, "nothing will show that the evictor is running"); err != nil {
			return nil, err
		}
	}
	if err = add(observe.Nodes, "/api/v1/nodes", ""); err == nil {
		err = add(observe.Pods, "/api/v1/pods", "")
	}
	if apierrors.IsForbidden(err) {
		err = fmt.Errorf("%w\n'evictcheck rbac --watch' prints a role that is enough", err)
	}
	return w, err
}

// doWithout forgives a list that is not allowed.
func (w *Watcher) doWithout(err error, loss string) error {
	if !apierrors.IsForbidden(err) {
		return err
	}
	w.options.Note(fmt.Sprintf("%v; %s", err, loss))
	return nil
}

// Counts says how many pods and nodes were listed. It must not be called during Run.
func (w *Watcher) Counts() (pods, nodes int) {
	last := len(w.streams) - 1
	return len(w.streams[last].known), len(w.streams[last-1].known)
}

func (w *Watcher) now() time.Time { return time.Now().Round(0).Add(w.offset) }

func (w *Watcher) allComplete() time.Time {
	return slices.MinFunc(w.streams, func(a, b *stream) int { return a.complete.Compare(b.complete) }).complete
}

// Run judges until ctx ends, and a moment longer to catch up. The caller must close the results.
func (w *Watcher) Run(ctx context.Context) *observe.Results {
	following, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	var running sync.WaitGroup
	for _, s := range w.streams {
		running.Go(func() { s.follow(following) })
	}
	<-ctx.Done()
	end := w.now()
	caughtUp := func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		return !w.allComplete().Before(end)
	}
	for !caughtUp() && w.now().Sub(end) < 3*w.options.Round {
		time.Sleep(firstPause)
	}
	stop()
	running.Wait()
	results := w.ledger.Close()
	if !caughtUp() {
		results.Unfinished = errors.New("the cluster could not be watched to the end; nothing is known of it after " + w.allComplete().UTC().Format(time.RFC3339))
	}
	return results
}

func (s *stream) follow(ctx context.Context) {
	for pause := time.Duration(0); ; {
		var err error
		if s.version == "" {
			err = s.list(ctx)
		} else {
			err = s.round(ctx)
		}
		if ctx.Err() != nil {
			return
		}
		// A server that has lost its last writes, or is another one, is behind the version that is asked for.
		if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || apierrors.IsTimeout(err) {
			s.version = ""
			if s.selector != "" && pause == 0 && sleep.For(ctx, firstPause) == nil {
				continue // While its one object is quiet, the version of a narrow watch ages as a matter of course.
			}
		}
		s.report(err, pause > 0)
		if pause = min(max(2*pause, firstPause), longestPause); err == nil {
			pause = 0
		} else if sleep.For(ctx, pause) != nil {
			return
		}
	}
}

// report tells of the first stream to fail, and of the last to recover.
func (s *stream) report(err error, failedBefore bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err != nil:
		if s.ledger.Trouble(observe.Span{From: s.complete, To: s.now()}); !failedBefore {
			if s.failing++; s.failing == 1 {
				s.options.Note(fmt.Sprintf("lost the watch of %s, and will go on trying: %v", s.resource, err))
			}
		}
	case failedBefore:
		if s.failing--; s.failing == 0 {
			s.options.Note("watching again")
		}
	}
}
