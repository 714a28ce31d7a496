package evictor

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

// cluster is a server with a node named "worker" and a controller, in virtual
// time. Times are seconds from the start, which falls on a whole second.
type cluster struct {
	// pausedUntil keeps the controller from looking at the clock.
	pausedUntil atomic.Pointer[time.Time]
	*server
	t          testing.TB
	zero       time.Time
	config     rest.Config
	options    Options
	controller *Controller
	stop       func()
}

// inCluster runs a test in a bubble, which also fails it if a goroutine is left behind.
func inCluster(t *testing.T, test func(c *cluster)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		defer func() { c.stop() }()
		test(c)
	})
}

func newCluster(t testing.TB) *cluster {
	c := &cluster{server: newServer(), t: t, zero: time.Now(), stop: func() {}}
	c.config = rest.Config{Host: "http://memory.invalid", Transport: c.server, QPS: -1}
	c.addNode("worker")
	edit(c, "nodes", "worker", func(n *corev1.Node) { n.CreationTimestamp = metav1.NewTime(c.zero.AddDate(-1, 0, 0)) })
	return c
}

// start starts a controller, in place of the one that is running.
func (c *cluster) start() { c.startWith((*Controller).Run) }

// startLeading starts a controller that asks leading before each write.
func (c *cluster) startLeading(leading func() bool) {
	c.startWith(func(controller *Controller, ctx context.Context) {
		var wg sync.WaitGroup
		defer wg.Wait()
		wg.Go(func() { controller.Observe(ctx) })
		controller.Act(ctx, leading)
	})
}

func (c *cluster) startWith(run func(*Controller, context.Context)) {
	c.stop()
	controller, err := New(&c.config, c.options)
	if err != nil {
		c.t.Fatal(err)
	}
	controller.rest = func(ctx context.Context, d time.Duration) error {
		if err := sleep.For(ctx, d); err != nil || c.pausedUntil.Load() == nil {
			return err
		}
		return sleep.Until(ctx, *c.pausedUntil.Load())
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		run(controller, ctx)
	}()
	c.controller, c.stop = controller, func() { cancel(); <-done }
	synctest.Wait()
}

func (c *cluster) time(seconds float64) time.Time {
	return c.zero.Add(time.Duration(seconds * float64(time.Second)))
}

func (c *cluster) seconds(at time.Time) float64 {
	return float64(at.Sub(c.zero).Round(time.Millisecond).Milliseconds()) / 1000
}

// at lets time pass until then, and all work settle.
func (c *cluster) at(seconds float64) *cluster {
	time.Sleep(time.Until(c.time(seconds)))
	synctest.Wait()
	return c
}

func (c *cluster) locked(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
}

func (c *cluster) create(resource string, o object) {
	c.locked(func() {
		o.SetUID(types.UID("uid-" + strconv.Itoa(c.version)))
		o.SetCreationTimestamp(metav1.NewTime(c.now()))
		o.SetGeneration(1)
		c.write(resource, watch.Added, o)
	})
}

func (c *cluster) remove(resource, name string) {
	c.locked(func() { c.write(resource, watch.Deleted, c.stores[resource].objects[name].DeepCopyObject().(object)) })
}

func edit[T object](c *cluster, resource, name string, change func(T)) {
	c.locked(func() {
		o := c.stores[resource].objects[name].DeepCopyObject().(T)
		change(o)
		c.write(resource, watch.Modified, o)
	})
}

func (c *cluster) addNode(name string, taints ...corev1.Taint) {
	c.create("nodes", &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{Taints: taints}})
}

func (c *cluster) addPod(name string, tolerations ...corev1.Toleration) {
	c.addPodOn("worker", name, tolerations...)
}

func (c *cluster) addPodOn(node, name string, tolerations ...corev1.Toleration) {
	c.create("pods", &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name},
		Spec:       corev1.PodSpec{NodeName: node, Tolerations: tolerations},
	})
}

func (c *cluster) editPod(name string, change func(*corev1.Pod)) { edit(c, "pods", name, change) }

func (c *cluster) setTolerations(name string, tolerations ...corev1.Toleration) {
	c.editPod(name, func(p *corev1.Pod) { p.Spec.Tolerations, p.Generation = tolerations, p.Generation+1 })
}

func (c *cluster) setTaints(taints ...corev1.Taint) {
	edit(c, "nodes", "worker", func(n *corev1.Node) { n.Spec.Taints = taints })
}

func (c *cluster) taints() (taints []corev1.Taint) {
	c.locked(func() { taints = c.stores["nodes"].objects["worker"].(*corev1.Node).DeepCopy().Spec.Taints })
	return taints
}

// freeze holds up or releases the watches of a resource.
func (c *cluster) freeze(resource string, frozen bool) {
	c.locked(func() {
		c.stores[resource].frozen = frozen
		c.stores[resource].notify()
	})
}

// expire ends the watches of a resource, so that only a new list can go on.
func (c *cluster) expire(resource string) {
	c.locked(func() {
		st := c.stores[resource]
		st.frozen, st.oldest = false, c.version
		st.epoch++
		st.notify()
	})
}

func (c *cluster) onRequest(intercept func(request) error) {
	c.locked(func() { c.intercept = intercept })
}

// slow makes each request of one kind take that long.
func (c *cluster) slow(what string, d time.Duration) {
	c.onRequest(func(r request) error {
		if r.what == what {
			time.Sleep(d)
		}
		return nil
	})
}

// outage refuses every request and ends the watches, from one time until another.
func (c *cluster) outage(from, until float64) {
	c.at(from).onRequest(func(r request) error {
		if r.at.Before(c.time(until)) {
			return errors.New("connection refused")
		}
		return nil
	})
	c.expire("pods")
	c.expire("nodes")
}

// sent returns the times of the requests of one kind, or of all for "".
func (c *cluster) sent(what string) (times []float64) {
	c.locked(func() {
		for _, r := range c.requests {
			if what == "" || r.what == what {
				times = append(times, c.seconds(r.at))
			}
		}
	})
	return times
}

// evictions maps pods to when they were deleted.
type evictions map[string]float64

func (c *cluster) evictions() evictions {
	got := evictions{}
	c.locked(func() {
		for _, d := range c.deleted {
			got[d.pod.Name] = c.seconds(d.at)
		}
	})
	return got
}

// expect lets an hour pass, and checks every eviction so far.
func (c *cluster) expect(want evictions) {
	c.t.Helper()
	time.Sleep(time.Hour)
	equal(c.t, "evictions", want, c.evictions())
}

// expectBetween lets an hour pass, and checks when one pod was evicted.
func (c *cluster) expectBetween(pod string, from, to float64) {
	c.t.Helper()
	time.Sleep(time.Hour)
	if at, evicted := c.evictions()[pod]; !evicted || at < from || at > to {
		c.t.Errorf("evictions are %v, want %s between %vs and %vs", c.evictions(), pod, from, to)
	}
}

func equal[T any](t testing.TB, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func noExecute(key string) corev1.Taint {
	return corev1.Taint{Key: key, Effect: corev1.TaintEffectNoExecute}
}

func valued(t corev1.Taint, value string) corev1.Taint {
	t.Value = value
	return t
}

func (c *cluster) stamped(key string, seconds float64) corev1.Taint {
	t := noExecute(key)
	t.TimeAdded = &metav1.Time{Time: c.time(seconds)}
	return t
}

func forever(key string) corev1.Toleration {
	return corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute}
}

func tolerate(key string, seconds int64) corev1.Toleration {
	t := forever(key)
	t.TolerationSeconds = &seconds
	return t
}
