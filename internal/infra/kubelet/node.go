package kubelet

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/evictcheck/evictcheck/internal/infra/apiretry"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// Node is one simulated kubelet. Its methods are safe for concurrent use.
type Node struct {
	fleet *Fleet
	name  string
	uid   types.UID
	stop  context.CancelFunc
	// leaseLabels are those of the Node, since a policy may demand them of both.
	leaseLabels map[string]string
	// stale asks the node's goroutine to write its status.
	stale chan struct{}

	// writing is held across a write to the Node or its Lease, and guards the
	// fields below it. It is a channel so that a wait for it can be cancelled.
	writing   chan struct{}
	lease     *coordinationv1.Lease
	mayLease  bool
	ready     corev1.ConditionStatus
	readyFrom metav1.Time

	mu    sync.Mutex
	state state
	// taints and shown, its conditions, are as last seen in the API.
	taints []corev1.Taint
	shown  []corev1.NodeCondition
	pods   map[types.UID]*podRecord
	// pauses counts the pods admitted that have only the PauseContainer.
	pauses int
	// lastBeat is when the last heartbeat that arrived was sent, and lastSilence when a silence last ended.
	lastBeat, lastSilence time.Time
	doubts                []string
}

// state is what a scenario has made of a kubelet.
type state struct {
	health       scenario.Health
	shuttingDown bool
	bootID       string
}

// Register creates a Ready node with the given name, labels and spec, and serves it.
// Status.Capacity, if set, replaces the default. A Node returned with an error exists, and should be deleted.
func (f *Fleet) Register(ctx context.Context, template *corev1.Node) (*Node, error) {
	n := &Node{
		fleet:    f,
		name:     template.Name,
		stale:    make(chan struct{}, 1),
		writing:  make(chan struct{}, 1),
		state:    state{health: scenario.Ready, bootID: string(uuid.NewUUID())},
		pods:     map[types.UID]*podRecord{},
		lastBeat: time.Now(),
	}
	object := template.DeepCopy()
	metav1.SetMetaDataLabel(&object.ObjectMeta, mark.RunLabel, f.options.RunID)
	if object.Status.Capacity == nil && !f.options.Terse {
		object.Status.Capacity = maps.Clone(defaultCapacity)
	}
	object.Status.Allocatable = object.Status.Capacity
	object.Status.Conditions = n.conditions(n.state)
	object.Status.NodeInfo.BootID = n.state.bootID

	created, err := f.create(ctx, object)
	if err != nil {
		return nil, fmt.Errorf("creating node %s: %w", n.name, err)
	}
	n.uid, n.taints, n.leaseLabels = created.UID, created.Spec.Taints, object.Labels
	var life context.Context
	life, n.stop = context.WithCancel(f.ctx)
	f.mu.Lock()
	f.nodes[n.name] = n
	if life.Err() == nil && f.options.Heartbeats != NoHeartbeats {
		f.running.Go(func() { n.run(life) })
	}
	f.mu.Unlock()
	f.revisit(n.name)

	if err := n.liftAdmissionTaint(ctx, created); err != nil {
		return n, fmt.Errorf("making node %s schedulable: %w", n.name, err)
	}
	return n, nil
}

func (f *Fleet) create(ctx context.Context, object *corev1.Node) (created *corev1.Node, err error) {
	nodes := f.client.CoreV1().Nodes()
	err = apiretry.Do(ctx, func() error {
		created, err = nodes.Create(ctx, object, metav1.CreateOptions{})
		if !apierrors.IsAlreadyExists(err) {
			return err
		}
		// The boot id tells an earlier try whose reply was lost from someone else's node.
		exists := err
		if created, err = nodes.Get(ctx, object.Name, metav1.GetOptions{}); err == nil &&
			created.Status.NodeInfo.BootID != object.Status.NodeInfo.BootID {
			return exists
		}
		return err
	})
	return created, err
}

// liftAdmissionTaint removes the not-ready taint that admission gives a new
// node, so that a wave need not wait its turn at node lifecycle.
func (n *Node) liftAdmissionTaint(ctx context.Context, object *corev1.Node) error {
	nodes := n.fleet.client.CoreV1().Nodes()
	ofAdmission := func(t corev1.Taint) bool {
		return t.Key == corev1.TaintNodeNotReady && t.Effect == corev1.TaintEffectNoSchedule
	}
	return apiretry.Do(ctx, func() (err error) {
		if object == nil {
			fresh, err := nodes.Get(ctx, n.name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			object = fresh
		}
		if slices.ContainsFunc(object.Spec.Taints, ofAdmission) {
			lifted := object.DeepCopy()
			lifted.UID, lifted.Spec.Taints = n.uid, slices.DeleteFunc(lifted.Spec.Taints, ofAdmission)
			_, err = nodes.Update(ctx, lifted, metav1.UpdateOptions{})
		}
		object = nil
		return err
	})
}

// Name is the node's name in the API.
func (n *Node) Name() string { return n.name }

// Delete stops the kubelet and removes its Node and Lease. It may be called again.
func (n *Node) Delete(ctx context.Context) error {
	// Waiting out a write in flight keeps a Lease from being created after its deletion.
	return n.exclusively(ctx, func() error {
		n.stop()
		n.change(func(s *state) { s.health = scenario.Silent })
		client := n.fleet.client
		err := apiretry.Delete(ctx, func() error {
			return ignoreConflict(client.CoreV1().Nodes().Delete(ctx, n.name, *metav1.NewPreconditionDeleteOptions(string(n.uid))))
		})
		if err == nil && n.mayLease {
			err = apiretry.Delete(ctx, func() error {
				return client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Delete(ctx, n.name, metav1.DeleteOptions{})
			})
		}
		if err != nil {
			return fmt.Errorf("deleting node %s: %w", n.name, err)
		}
		n.fleet.mu.Lock()
		defer n.fleet.mu.Unlock()
		if n.fleet.nodes[n.name] == n {
			delete(n.fleet.nodes, n.name)
		}
		return nil
	})
}

// ignoreConflict is for a delete with a UID precondition, where a conflict means that the object is gone.
func ignoreConflict(err error) error {
	if apierrors.IsConflict(err) {
		return nil
	}
	return err
}

func (n *Node) exclusively(ctx context.Context, write func() error) error {
	select {
	case n.writing <- struct{}{}:
		defer func() { <-n.writing }()
		return write()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (n *Node) current() state {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.state
}
