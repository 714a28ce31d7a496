package apiserver

import (
	"context"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	typedcoordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
)

const harnessManager = "evictcheck"

// Client returns the harness's own client, whose deletes are never refused. The calls that
// scenarios and kubelets make all the time skip HTTP and encoding; the rest
// take the usual way. The objects in its watch events are shared, as an
// informer's are, and must not be changed.
func (s *Server) Client() kubernetes.Interface { return s.client(false) }

// SharingClient is [Server.Client] for a caller that changes no object once it has written it, nor the reply. It copies neither.
func (s *Server) SharingClient() kubernetes.Interface { return s.client(true) }

func (s *Server) client(shares bool) kubernetes.Interface {
	connection := s.Connect()
	connection.exempt = true
	config := connection.Config()
	config.ContentType = runtime.ContentTypeProtobuf
	wire := kubernetes.NewForConfigOrDie(config)
	return clientset{wire, coreClient{wire.CoreV1(), s, shares}, coordinationClient{wire.CoordinationV1(), s, shares}}
}

type clientset struct {
	kubernetes.Interface
	core         typedcorev1.CoreV1Interface
	coordination typedcoordinationv1.CoordinationV1Interface
}

func (c clientset) CoreV1() typedcorev1.CoreV1Interface { return c.core }

func (c clientset) CoordinationV1() typedcoordinationv1.CoordinationV1Interface {
	return c.coordination
}

type coreClient struct {
	typedcorev1.CoreV1Interface
	server *Server
	shares bool
}

type coordinationClient struct {
	typedcoordinationv1.CoordinationV1Interface
	server *Server
	shares bool
}

// A method that is embedded less deeply wins, so these put the wire one level down.
type (
	wirePods   struct{ typedcorev1.PodInterface }
	wireNodes  struct{ typedcorev1.NodeInterface }
	wireLeases struct {
		typedcoordinationv1.LeaseInterface
	}

	podClient struct {
		wirePods
		direct[*corev1.Pod]
	}
	nodeClient struct {
		wireNodes
		direct[*corev1.Node]
	}
	namespaceClient struct {
		typedcorev1.NamespaceInterface
		creator direct[*corev1.Namespace]
	}
	leaseClient struct {
		wireLeases
		direct[*coordinationv1.Lease]
	}
)

func (c coreClient) Pods(namespace string) typedcorev1.PodInterface {
	return &podClient{wirePods{c.CoreV1Interface.Pods(namespace)}, direct[*corev1.Pod]{c.server, c.shares, pods, namespace}}
}

func (c coreClient) Nodes() typedcorev1.NodeInterface {
	return &nodeClient{wireNodes{c.CoreV1Interface.Nodes()}, direct[*corev1.Node]{c.server, c.shares, nodes, ""}}
}

func (c coreClient) Namespaces() typedcorev1.NamespaceInterface {
	return &namespaceClient{c.CoreV1Interface.Namespaces(), direct[*corev1.Namespace]{c.server, c.shares, namespaces, ""}}
}

func (c *namespaceClient) Create(ctx context.Context, namespace *corev1.Namespace, options metav1.CreateOptions) (*corev1.Namespace, error) {
	return c.creator.Create(ctx, namespace, options)
}

func (c coordinationClient) Leases(namespace string) typedcoordinationv1.LeaseInterface {
	return &leaseClient{wireLeases{c.CoordinationV1Interface.Leases(namespace)}, direct[*coordinationv1.Lease]{c.server, c.shares, leases, namespace}}
}

// direct calls the server's verbs.
type direct[T object] struct {
	server    *Server
	shares    bool
	resource  *resource
	namespace string
}

func (d direct[T]) at(name string) address {
	return address{resource: d.resource, namespace: d.namespace, name: name}
}

func (d direct[T]) call(ctx context.Context, dryRun []string, verb func() (*version, error)) (*version, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if len(dryRun) > 0 {
		return nil, lacking("dry runs")
	}
	d.server.mu.Lock()
	defer d.server.mu.Unlock()
	return verb()
}

// write is call for a verb that changes something.
func (d direct[T]) write(ctx context.Context, dryRun []string, verb func() (*version, error)) (*version, error) {
	if d.server.options.Settle {
		time.Sleep(time.Nanosecond) // A bubble's clock moves only once all is quiet.
	}
	return d.call(ctx, dryRun, verb)
}

func (d direct[T]) copyIn(obj T) object {
	var own object = obj
	if !d.shares {
		own = obj.DeepCopyObject().(object)
	}
	own.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	return own
}

func (direct[T]) copyOut(v *version, err error) (obj T, _ error) {
	if err != nil {
		return obj, err
	}
	return v.obj.DeepCopyObject().(T), nil
}

func (d direct[T]) reply(v *version, err error) (T, error) {
	if err == nil && d.shares {
		return v.obj.(T), nil
	}
	return d.copyOut(v, err)
}

func (d direct[T]) Get(ctx context.Context, name string, _ metav1.GetOptions) (T, error) {
	return d.copyOut(d.call(ctx, nil, func() (*version, error) { return d.server.lookUp(d.resource, d.namespace, name) }))
}

func (d direct[T]) Create(ctx context.Context, obj T, options metav1.CreateOptions) (T, error) {
	return d.reply(d.write(ctx, options.DryRun, func() (*version, error) { return d.server.create(d.at(""), d.copyIn(obj)) }))
}

func (d direct[T]) Update(ctx context.Context, obj T, options metav1.UpdateOptions) (T, error) {
	return d.reply(d.write(ctx, options.DryRun, func() (*version, error) {
		return d.server.update(d.at(obj.GetName()), d.copyIn(obj), harnessManager)
	}))
}

func (d direct[T]) UpdateStatus(ctx context.Context, obj T, options metav1.UpdateOptions) (T, error) {
	at := d.at(obj.GetName())
	at.subresource = "status"
	return d.reply(d.write(ctx, options.DryRun, func() (*version, error) { return d.server.update(at, d.copyIn(obj), harnessManager) }))
}

func (d direct[T]) Delete(ctx context.Context, name string, options metav1.DeleteOptions) error {
	_, err := d.write(ctx, options.DryRun, func() (*version, error) { return d.server.delete(d.at(name), &options) })
	return err
}

func (c *podClient) Bind(ctx context.Context, binding *corev1.Binding, options metav1.CreateOptions) error {
	_, err := c.write(ctx, options.DryRun, func() (*version, error) { return nil, c.server.bind(c.at(binding.Name), binding) })
	return err
}

func (d direct[T]) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	d.server.mu.Lock()
	defer d.server.mu.Unlock()
	w, err := d.server.watch(ctx, d.at(""), &options)
	if err != nil {
		return nil, err
	}
	dw := &directWatch{watcher: w, results: make(chan watch.Event, 16), stopped: make(chan struct{})}
	go dw.deliver(ctx)
	return dw, nil
}

type directWatch struct {
	watcher *watcher
	results chan watch.Event
	stopped chan struct{}
	once    sync.Once
}

func (w *directWatch) ResultChan() <-chan watch.Event { return w.results }

func (w *directWatch) Stop() {
	w.once.Do(func() { close(w.stopped) })
	w.watcher.stop()
}

func (w *directWatch) deliver(ctx context.Context) {
	defer close(w.results)
	var events []event
	for {
		w.watcher.server.mu.Lock()
		events = w.watcher.take(events)
		w.watcher.server.mu.Unlock()
		if len(events) == 0 {
			return
		}
		for _, e := range events {
			select {
			case w.results <- watch.Event{Type: e.kind, Object: e.object()}:
			case <-w.stopped:
				return
			case <-ctx.Done():
				return
			}
		}
	}
}
