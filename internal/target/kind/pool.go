package kind

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/evictcheck/evictcheck/internal/infra/apiretry"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/infra/sandbox"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
)

const (
	// workerLabel marks the Nodes that scenarios may taint and fail.
	workerLabel = "evictcheck.io/worker"
	// minWorkers is what most scenarios that compare nodes need.
	minWorkers    = 2
	settleTimeout = 2 * time.Minute
	// bootFlap is how long a kubelet that has just started may still report NotReady for a moment.
	bootFlap   = 3 * time.Second
	settlePoll = 250 * time.Millisecond
)

// machines does to workers what the API cannot. Each method returns before the Node shows the change.
type machines interface {
	setHealth(ctx context.Context, node string, health scenario.Health) error
	setShuttingDown(ctx context.Context, node string, down bool) error
	// boot gives the node a fresh, healthy kubelet, which registers the Node if it is gone.
	boot(ctx context.Context, node string) error
}

// pool lends out the workers.
type pool struct {
	client    kubernetes.Interface
	runID     string
	all       []string
	machines  machines
	sandboxes *sandbox.Factory
	// reachGuard, if there is a guard, tries the scheduler's way to it.
	reachGuard func(context.Context) error

	// disturbed has the names of the workers that need a boot, whatever their Node says: a kubelet that has just stopped still looks Ready.
	disturbed sync.Map

	mu   sync.Mutex
	free []string
}

func findWorkers(ctx context.Context, client kubernetes.Interface) ([]string, error) {
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: workerLabel + "=true"})
	if err != nil {
		return nil, fmt.Errorf("listing the workers: %w", err)
	}
	if len(nodes.Items) < minWorkers {
		return nil, fmt.Errorf("the cluster has %d Nodes labelled %s=true and needs %d; scenarios evict every pod from them", len(nodes.Items), workerLabel, minWorkers)
	}
	var names []string
	for _, node := range nodes.Items {
		names = append(names, node.Name)
	}
	return names, nil
}

func newPool(client kubernetes.Interface, runID string, workers []string, machines machines, sandboxes *sandbox.Factory) *pool {
	return &pool{client: client, runID: runID, all: workers, free: slices.Clone(workers), machines: machines, sandboxes: sandboxes}
}

// clear removes what a killed run left on a reused cluster.
func (p *pool) clear(ctx context.Context) error {
	left := metav1.ListOptions{LabelSelector: mark.RunLabel}
	policies := p.client.AdmissionregistrationV1()
	err := errors.Join(
		apiretry.Delete(ctx, func() error {
			return policies.ValidatingAdmissionPolicyBindings().DeleteCollection(ctx, metav1.DeleteOptions{}, left)
		}),
		apiretry.Delete(ctx, func() error {
			return policies.ValidatingAdmissionPolicies().DeleteCollection(ctx, metav1.DeleteOptions{}, left)
		}),
		apiretry.Delete(ctx, func() error {
			return p.client.CoreV1().Nodes().DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: mark.RunLabel + ",!" + workerLabel})
		}))
	if err != nil {
		return err
	}
	namespaces, err := p.client.CoreV1().Namespaces().List(ctx, left)
	if err != nil {
		return err
	}
	for _, namespace := range namespaces.Items {
		if namespace.DeletionTimestamp == nil {
			err = errors.Join(err, p.client.CoreV1().Namespaces().Delete(ctx, namespace.Name, metav1.DeleteOptions{}))
		}
		err = errors.Join(err, sandbox.RemovePods(ctx, p.client.CoreV1().Pods(namespace.Name), mark.RunLabel, false))
	}
	for _, name := range p.all {
		p.disturbed.Store(name, true)
	}
	return err
}

func (p *pool) open(ctx context.Context, count int) (target.Sandbox, error) {
	nodes, err := p.take(ctx, count)
	if err != nil {
		return nil, err
	}
	box, err := p.sandboxes.Open(ctx, 0)
	if err != nil {
		p.giveBack(nodes)
		return nil, err
	}
	return &loan{Sandbox: box, pool: p, nodes: nodes}, nil
}

// take resets every free worker, since node lifecycle would count one that is left failed against the next wave.
func (p *pool) take(ctx context.Context, count int) ([]string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if count > len(p.free) {
		return nil, fmt.Errorf("%d workers are needed and %d are free", count, len(p.free))
	}
	if err := p.reset(ctx, p.free); err != nil {
		return nil, err
	}
	nodes := slices.Clone(p.free[:count])
	p.free = p.free[count:]
	return nodes, nil
}

func (p *pool) giveBack(nodes []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free = append(p.free, nodes...)
}

func (p *pool) close(ctx context.Context) error {
	return errors.Join(p.sandboxes.Close(ctx), p.reset(ctx, p.all))
}

// reset returns once the workers are Ready, labelled for this run, and without taints.
func (p *pool) reset(ctx context.Context, names []string) error {
	errs := make([]error, len(names))
	var resetting sync.WaitGroup
	for i, name := range names {
		resetting.Go(func() { errs[i] = p.resetOne(ctx, name) })
	}
	resetting.Wait()
	return errors.Join(errs...)
}

func (p *pool) resetOne(ctx context.Context, name string) error {
	_, boot := p.disturbed.Load(name)
	nodes := p.client.CoreV1().Nodes()
	var steadyFrom time.Time
	if node, err := nodes.Get(ctx, name, metav1.GetOptions{}); boot || apierrors.IsNotFound(err) || err == nil && readiness(node) != corev1.ConditionTrue {
		if err := p.boot(ctx, name); err != nil {
			return err
		}
		steadyFrom = time.Now().Add(bootFlap)
	}
	return await(ctx, "node "+name+" to be Ready and clean", func(ctx context.Context) (bool, error) {
		node, err := nodes.Get(ctx, name, metav1.GetOptions{})
		if err != nil || readiness(node) != corev1.ConditionTrue {
			return false, err
		}
		if len(node.Spec.Taints) == 0 && node.Labels[mark.RunLabel] == p.runID && node.Labels[mark.NodeLabel] == name {
			return time.Now().After(steadyFrom), nil
		}
		node.Spec.Taints = nil
		metav1.SetMetaDataLabel(&node.ObjectMeta, mark.RunLabel, p.runID)
		metav1.SetMetaDataLabel(&node.ObjectMeta, mark.NodeLabel, name)
		_, err = nodes.Update(ctx, node, metav1.UpdateOptions{})
		return false, err
	})
}

func (p *pool) boot(ctx context.Context, name string) error {
	err := p.machines.boot(ctx, name)
	if err == nil {
		p.disturbed.Delete(name)
	}
	return err
}

func readiness(node *corev1.Node) corev1.ConditionStatus {
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c.Status
		}
	}
	return corev1.ConditionUnknown
}

// await polls through errors, and names the last one if the time runs out.
func await(ctx context.Context, what string, done func(context.Context) (bool, error)) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, settlePoll, settleTimeout, true, func(ctx context.Context) (ok bool, _ error) {
		ok, last = done(ctx)
		return ok, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", what, errors.Join(err, last))
	}
	return nil
}
