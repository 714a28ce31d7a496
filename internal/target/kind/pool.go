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
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/pkg/scenario"
)

const (
	// workerLabel marks the Nodes that scenarios may taint and fail.
	workerLabel = "evictcheck.io/worker"
	// minWorkers is the canary's and one for a scenario.
	minWorkers    = 2
	settleTimeout = 2 * time.Minute
	// bootFlap is how long a kubelet that has just started may still report NotReady for a moment.
	bootFlap   = 3 * time.Second
	settlePoll = 100 * time.Millisecond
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
	return errors.Join(err, p.reset(ctx, p.all, true))
}

func (p *pool) open(ctx context.Context, count int) (target.Sandbox, error) {
	p.mu.Lock()
	if count > len(p.free) {
		defer p.mu.Unlock()
		return nil, fmt.Errorf("%d workers are needed and %d are free", count, len(p.free))
	}
	nodes := slices.Clone(p.free[:count])
	p.free = p.free[count:]
	p.mu.Unlock()

	// The last borrower may have failed to reset them.
	err := p.reset(ctx, nodes, false)
	var box *sandbox.Sandbox
	if err == nil {
		box, err = p.sandboxes.Open(ctx, 0)
	}
	if err != nil {
		p.giveBack(nodes)
		return nil, err
	}
	return &loan{Sandbox: box, pool: p, nodes: nodes}, nil
}

func (p *pool) giveBack(nodes []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free = append(p.free, nodes...)
}

func (p *pool) close(ctx context.Context) error {
	return errors.Join(p.sandboxes.Close(ctx), p.reset(ctx, p.all, false))
}

// reset returns once the workers are Ready, labelled for this run, and without taints. It boots
// those that are not Ready, or all of them: a kubelet that has just stopped still looks Ready.
func (p *pool) reset(ctx context.Context, names []string, bootAll bool) error {
	errs := make([]error, len(names))
	var resetting sync.WaitGroup
	for i, name := range names {
		resetting.Go(func() { errs[i] = p.resetOne(ctx, name, bootAll) })
	}
	resetting.Wait()
	return errors.Join(errs...)
}

func (p *pool) resetOne(ctx context.Context, name string, boot bool) error {
	nodes := p.client.CoreV1().Nodes()
	var steadyFrom time.Time
	if node, err := nodes.Get(ctx, name, metav1.GetOptions{}); boot || apierrors.IsNotFound(err) || err == nil && readiness(node) != corev1.ConditionTrue {
		if err := p.machines.boot(ctx, name); err != nil {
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
