// Package sandbox gives each scenario a namespace and simulated nodes of its
// own, on any cluster. Targets build their target.Sandbox from it.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/kubernetes"

	"github.com/evictcheck/evictcheck/internal/infra/apiretry"
	"github.com/evictcheck/evictcheck/internal/infra/kubelet"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
)

const (
	// parallelism bounds the sandboxes that open or close at once, so that a wave's burst cannot starve heartbeats.
	parallelism    = 16
	cleanupTimeout = 30 * time.Second
)

// NewRunID returns a random id that fits in names and labels.
func NewRunID() string { return rand.String(8) }

// Options say what a target's sandboxes look like.
type Options struct {
	Client kubernetes.Interface
	RunID  string
	// Fleet serves the nodes. Without one, only sandboxes of no nodes can be opened.
	Fleet *kubelet.Fleet

	// Labels go on every namespace, node, workload and pod.
	Labels map[string]string
	// ReservedTaints go on every node, and every pod tolerates them.
	ReservedTaints []corev1.Taint
	// ShapeNamespace, ShapeNode and ShapePod, where set, have the last word on each object.
	// ShapePod is called as target.Sandbox.Shape is: spec is nil for a workload.
	ShapeNamespace func(*corev1.Namespace)
	ShapeNode      func(*corev1.Node)
	ShapePod       func(meta *metav1.ObjectMeta, spec *corev1.PodSpec)

	// Bare means that the cluster has no namespace controller and no service
	// accounts: Open need not wait for an account, and Close finalizes the namespace itself.
	Bare bool
	// Remove, if set, takes away a namespace and all that belongs to it, in place of the requests that would.
	Remove func(namespace string)
	// OwnRegions gives each sandbox's nodes a region of their own, so that node lifecycle counts them apart from the rest.
	OwnRegions bool
	// Doubts, if set, adds the target's own doubts to those of a sandbox.
	Doubts func(*Sandbox) []string
}

// Factory opens the sandboxes of one run. It is safe for concurrent use.
type Factory struct {
	options Options
	count   atomic.Int64
	slots   chan struct{}

	mu   sync.Mutex
	open map[*Sandbox]struct{}
}

// NewFactory makes no request.
func NewFactory(options Options) *Factory {
	return &Factory{options: options, slots: make(chan struct{}, parallelism), open: map[*Sandbox]struct{}{}}
}

// Open makes a sandbox with that many simulated nodes. If it fails, it removes what it made.
func (f *Factory) Open(ctx context.Context, nodes int) (*Sandbox, error) {
	if nodes > 0 && f.options.Fleet == nil {
		return nil, errors.New("this target has no simulated nodes")
	}
	s := &Sandbox{factory: f, namespace: fmt.Sprintf("evictcheck-%s-%d", f.options.RunID, f.count.Add(1))}
	err := f.inTurn(ctx, func() error {
		f.mu.Lock()
		f.open[s] = struct{}{}
		f.mu.Unlock()
		// A create that is cut off may still land, after the clean-up has looked for it.
		creating, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		if err := s.createNamespace(creating); err != nil {
			return err
		}
		for i := 0; i < nodes && ctx.Err() == nil; i++ {
			node, err := s.register(creating, fmt.Sprintf("%s-%d", s.namespace, i+1))
			if node != nil {
				s.nodes = append(s.nodes, node)
			}
			if err != nil {
				return err
			}
		}
		return context.Cause(ctx)
	})
	if err == nil && !f.options.Bare {
		err = s.awaitServiceAccount(ctx)
	}
	if err != nil {
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		_ = s.Close(cleanup) // If this fails too, the sandbox stays on the list for Factory.Close.
		return nil, err
	}
	return s, nil
}

// Close closes every sandbox that is still open.
func (f *Factory) Close(ctx context.Context) error {
	f.mu.Lock()
	errs := make([]error, len(f.open))
	var closing sync.WaitGroup
	i := 0
	for s := range f.open {
		result := &errs[i]
		closing.Go(func() { *result = s.Close(ctx) })
		i++
	}
	f.mu.Unlock()
	closing.Wait()
	return errors.Join(errs...)
}

func (f *Factory) inTurn(ctx context.Context, work func() error) error {
	select {
	case f.slots <- struct{}{}:
		defer func() { <-f.slots }()
		return work()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (f *Factory) label(meta *metav1.ObjectMeta) {
	// A copy, since the caller may share its map with a selector.
	labels := map[string]string{}
	maps.Copy(labels, f.options.Labels)
	maps.Copy(labels, meta.Labels)
	labels[mark.RunLabel] = f.options.RunID
	meta.Labels = labels
}

func (s *Sandbox) createNamespace(ctx context.Context) error {
	options := s.factory.options
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}
	s.factory.label(&namespace.ObjectMeta)
	if options.ShapeNamespace != nil {
		options.ShapeNamespace(namespace)
	}
	tries := 0
	err := apiretry.Do(ctx, func() error {
		tries++
		_, err := options.Client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) && tries > 1 {
			return nil
		}
		return err
	})
	// After a plain refusal there is nothing of ours to delete; the name may even be someone else's.
	var refusal apierrors.APIStatus
	s.mayExist = tries > 1 || !errors.As(err, &refusal)
	if err != nil {
		return fmt.Errorf("creating namespace %s: %w", s.namespace, err)
	}
	return nil
}

func (s *Sandbox) register(ctx context.Context, name string) (*kubelet.Node, error) {
	options := s.factory.options
	object := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{mark.NodeLabel: name}}}
	s.factory.label(&object.ObjectMeta)
	if options.OwnRegions {
		object.Labels[mark.RegionLabel] = s.namespace
	}
	object.Spec.Taints = append(object.Spec.Taints, options.ReservedTaints...)
	if options.ShapeNode != nil {
		options.ShapeNode(object)
	}
	return options.Fleet.Register(ctx, object)
}
