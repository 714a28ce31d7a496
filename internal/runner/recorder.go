package runner

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"

	"github.com/evictcheck/evictcheck/internal/history"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/infra/sleep"
	"github.com/evictcheck/evictcheck/internal/target"
)

const (
	reconnectPause = 100 * time.Millisecond
	// silentWatch is how long a watch may bring nothing, not even a probe, before it is opened again.
	silentWatch = 5 * time.Second
	// catchUpTimeout is how long the watches have to show that they are up to date.
	catchUpTimeout = 15 * time.Second
)

// recorder watches the run's pods and nodes, and files each event with its sandbox.
// It uses bare watches because an informer drops versions when it lists again.
type recorder struct {
	client    kubernetes.Interface
	virtual   bool
	selector  string
	stretched func(time.Duration) time.Duration

	pods, nodes probeLog
	pulses      pulses

	mu          sync.Mutex
	byNamespace map[string]*record
	byNode      map[string]*record
}

func newRecorder(client kubernetes.Interface, info target.Info, options Options) *recorder {
	return &recorder{
		client: client, virtual: info.Virtual, selector: mark.RunLabel + "=" + info.RunID, stretched: options.stretched,
		byNamespace: map[string]*record{}, byNode: map[string]*record{},
	}
}

// feed is one kind of object to watch.
type feed struct {
	// probes is nil for a kind that has none.
	probes *probeLog
	list   func(context.Context, metav1.ListOptions) (metav1.ListInterface, error)
	watch  func(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func (r *recorder) start(ctx context.Context, background *sync.WaitGroup) error {
	pods, nodes := r.client.CoreV1().Pods(metav1.NamespaceAll), r.client.CoreV1().Nodes()
	for _, f := range []feed{
		{&r.pods, func(ctx context.Context, o metav1.ListOptions) (metav1.ListInterface, error) {
			return pods.List(ctx, o)
		}, pods.Watch},
		{&r.nodes, func(ctx context.Context, o metav1.ListOptions) (metav1.ListInterface, error) {
			return nodes.List(ctx, o)
		}, nodes.Watch},
	} {
		version, err := r.currentVersion(ctx, f)
		if err != nil {
			return fmt.Errorf("listing the run's pods and nodes: %w", err)
		}
		background.Go(func() { r.follow(ctx, f, version) })
	}
	return nil
}

// startRules adds the run's DeviceTaintRules, which not every cluster has.
func (r *recorder) startRules(ctx context.Context, background *sync.WaitGroup) error {
	rules := r.client.ResourceV1().DeviceTaintRules()
	f := feed{watch: rules.Watch, list: func(ctx context.Context, o metav1.ListOptions) (metav1.ListInterface, error) {
		return rules.List(ctx, o)
	}}
	version, err := r.currentVersion(ctx, f)
	if err != nil {
		return fmt.Errorf("listing the run's DeviceTaintRules: %w", err)
	}
	background.Go(func() { r.follow(ctx, f, version) })
	return nil
}

func (r *recorder) currentVersion(ctx context.Context, f feed) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	list, err := f.list(ctx, metav1.ListOptions{LabelSelector: r.selector})
	if err != nil {
		return "", err
	}
	return list.GetResourceVersion(), nil
}

// follow resumes a dropped watch where it stopped. If that point has expired, events are lost.
func (r *recorder) follow(ctx context.Context, f feed, version string) {
	for {
		err := r.watchOnce(ctx, f, &version)
		if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
			if current, err := r.currentVersion(ctx, f); err == nil {
				version = current
			}
			r.doubtAll("the watch expired, so events may have been missed")
		}
		if sleep.For(ctx, reconnectPause) != nil {
			return
		}
	}
}

func (r *recorder) watchOnce(ctx context.Context, f feed, version *string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	heard := func() {}
	if !r.virtual && f.probes != nil {
		silence := time.AfterFunc(r.stretched(silentWatch), cancel)
		defer silence.Stop()
		heard = func() { silence.Reset(r.stretched(silentWatch)) }
	}
	w, err := f.watch(ctx, metav1.ListOptions{LabelSelector: r.selector, ResourceVersion: *version, AllowWatchBookmarks: true})
	if err != nil {
		return err
	}
	defer w.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case event, open := <-w.ResultChan():
			if !open {
				return nil
			}
			object, isObject := event.Object.(metav1.Object)
			if event.Type == watch.Error || !isObject {
				return apierrors.FromObject(event.Object)
			}
			heard()
			*version = object.GetResourceVersion()
			if event.Type != watch.Bookmark {
				r.file(object, event.Type, f.probes)
			}
		}
	}
}

func (r *recorder) file(object metav1.Object, how watch.EventType, probes *probeLog) {
	now, gone := time.Now(), how == watch.Deleted
	at := history.Span{From: now, To: now}
	if !r.virtual && probes != nil {
		// A watch keeps the API's order, so this write came after the last probe that it showed.
		at.From = probes.see(object, now)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch object := object.(type) {
	case *corev1.Pod:
		if rec := r.byNamespace[cmp.Or(object.Labels[mark.HomeLabel], object.Namespace)]; rec != nil {
			beganToLeave := rec.add(history.Event{What: history.PodSeen{Pod: object, Gone: gone}, At: at})
			// A canary's eviction is counted by whoever offered it.
			r.pulses.see(object, how, beganToLeave && !rec.departuresOnly, now)
		}
	case *resourcev1.DeviceTaintRule:
		if rec := r.byNamespace[object.Labels[mark.HomeLabel]]; rec != nil {
			rec.add(history.Event{What: history.RuleSeen{DeviceTaintRule: object}, At: at})
		}
	case *corev1.Node:
		if rec := r.byNode[object.Name]; rec != nil {
			rec.add(history.Event{What: history.NodeSeen{Node: object, Gone: gone}, At: at})
		}
	}
}

// open starts a record of a sandbox's events.
func (r *recorder) open(sandbox target.Sandbox) *record {
	rec := &record{left: map[types.UID]bool{}, changed: make(chan struct{}, 1)}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byNamespace[sandbox.Namespace()] = rec
	for _, node := range sandbox.Nodes() {
		r.byNode[node] = rec
	}
	return rec
}

// close ends a record, after which the watches no longer add to it.
func (r *recorder) close(sandbox target.Sandbox) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byNamespace, sandbox.Namespace())
	for _, node := range sandbox.Nodes() {
		delete(r.byNode, node)
	}
}

func (r *recorder) doubtAll(doubt string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, rec := range r.byNamespace {
		rec.doubt(doubt)
	}
}

// catchUp waits until every write made before t has been filed, and reports whether that happened.
func (r *recorder) catchUp(ctx context.Context, t time.Time) bool {
	if r.virtual {
		return sleep.For(ctx, time.Nanosecond) == nil // virtual time moves only once all is quiet
	}
	deadline := time.Now().Add(r.stretched(catchUpTimeout))
	for r.pods.completeUntil().Before(t) || r.nodes.completeUntil().Before(t) {
		if time.Now().After(deadline) || sleep.For(ctx, 20*time.Millisecond) != nil {
			return false
		}
	}
	return true
}
