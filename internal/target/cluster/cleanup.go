package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/infra/sandbox"
	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

const (
	removalTimeout = 2 * time.Minute
	removalPoll    = 500 * time.Millisecond
	requestsAtOnce = 16
)

// Run is what one run has on a cluster.
type Run struct {
	ID    string
	Alive bool
	// Objects are such as "node/evictcheck-x7k2m9qp-1-1".
	Objects []string
}

// Cleanup removes what runs that are no longer alive have left, unless dryRun is set.
// It returns every run that it found. Of the options it reads Config, Name, MaxRate and Progress.
func Cleanup(ctx context.Context, options Options, dryRun bool) ([]Run, error) {
	c, err := connect(ctx, options.withDefaults())
	if err != nil {
		return nil, err
	}
	return c.cleanUp(ctx, dryRun)
}

func (c *connection) cleanUp(ctx context.Context, dryRun bool) ([]Run, error) {
	// Objects are listed before Leases: a run makes its Lease first, so none that is starting can seem to lack one.
	objects, err := c.find(ctx, mark.RunLabel)
	if err != nil {
		return nil, err
	}
	leases := c.client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	present, err := runLeases(ctx, leases)
	if err != nil {
		return nil, err
	}
	if len(present) > 0 {
		c.say("Watching for up to %s to see which runs are alive", silenceOfDeath)
	}
	living, err := alive(ctx, leases, present)
	if err != nil {
		return nil, err
	}

	byRun := map[string][]string{}
	for _, o := range objects {
		byRun[o.run] = append(byRun[o.run], o.String())
	}
	var runs []Run
	for _, id := range slices.Sorted(maps.Keys(byRun)) {
		run := Run{ID: id, Alive: slices.Contains(living, id), Objects: byRun[id]}
		if !run.Alive && !dryRun {
			if failed := c.remove(ctx, id); failed != nil {
				err = errors.Join(err, failed)
				continue
			}
		}
		runs = append(runs, run)
	}
	return runs, err
}

// clearDeadRuns is no reason to stop if it fails: a namespace that is stuck would bar every later run.
func (c *connection) clearDeadRuns(ctx context.Context) {
	runs, err := c.cleanUp(ctx, false)
	for _, run := range runs {
		if !run.Alive {
			c.say("Removed what run %s left behind", run.ID)
		}
	}
	if err != nil && ctx.Err() == nil {
		c.say("Not all that earlier runs left could be removed: %v", err)
	}
}

// object is something that a run made outside its namespaces, or one of those.
type object struct {
	kind, name, run string
	remove          func(context.Context) error
}

func (o object) String() string { return o.kind + "/" + o.name }

// resourceKind is one kind of object.
type resourceKind struct {
	name   string
	list   func(context.Context, metav1.ListOptions) (runtime.Object, error)
	delete func(context.Context, string, metav1.DeleteOptions) error
	// optional kinds may be unknown to the cluster, or to this user.
	optional bool
}

func kindOf[List runtime.Object](name string, optional bool, client interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Delete(context.Context, string, metav1.DeleteOptions) error
}) resourceKind {
	lister := func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return client.List(ctx, o) }
	return resourceKind{name: name, list: lister, delete: client.Delete, optional: optional}
}

// find lists objects in the order in which they should go. A run's label alone
// does not make an object the run's: its name must say so too.
func (c *connection) find(ctx context.Context, selector string) ([]object, error) {
	admission := c.client.AdmissionregistrationV1()
	namespaces := kindOf("namespace", false, c.client.CoreV1().Namespaces())
	namespaces.delete = c.deleteNamespace
	var found []object
	for _, kind := range []resourceKind{
		kindOf("validatingadmissionpolicybinding", true, admission.ValidatingAdmissionPolicyBindings()),
		kindOf("validatingadmissionpolicy", true, admission.ValidatingAdmissionPolicies()),
		kindOf("devicetaintrule", true, c.client.ResourceV1().DeviceTaintRules()),
		kindOf("resourceslice", true, c.client.ResourceV1().ResourceSlices()),
		kindOf("deviceclass", true, c.client.ResourceV1().DeviceClasses()),
		namespaces,
		kindOf("node", false, c.client.CoreV1().Nodes()),
		kindOf("lease", false, c.client.CoordinationV1().Leases(corev1.NamespaceNodeLease)),
	} {
		listed, err := list(ctx, kind.list, selector)
		if kind.optional && (apierrors.IsNotFound(err) || apierrors.IsForbidden(err)) {
			continue
		}
		if err == nil {
			err = meta.EachListItem(listed, func(item runtime.Object) error {
				m := item.(metav1.Object)
				if run := m.GetLabels()[mark.RunLabel]; m.GetName() == prefix(run) || strings.HasPrefix(m.GetName(), prefix(run)+"-") {
					found = append(found, object{kind.name, m.GetName(), run, func(ctx context.Context) error {
						return kind.delete(ctx, m.GetName(), *metav1.NewPreconditionDeleteOptions(string(m.GetUID())))
					}})
				}
				return nil
			})
		}
		if err != nil {
			return nil, fmt.Errorf("looking for each %s of evictcheck's: %w", kind.name, err)
		}
	}
	return found, nil
}

// deleteNamespace also removes its pods, which have no kubelet to finish them.
func (c *connection) deleteNamespace(ctx context.Context, name string, options metav1.DeleteOptions) error {
	core := c.client.CoreV1()
	err := core.Namespaces().Delete(ctx, name, options)
	if err != nil && !apierrors.IsConflict(err) { // Old releases say so of one that is terminating.
		return err
	}
	return sandbox.RemovePods(ctx, core.Pods(name), mark.RunLabel, false)
}

// remove deletes all that a run made, and returns once it is gone.
func (c *connection) remove(ctx context.Context, run string) error {
	const askAgain = 20 * time.Second
	asked := map[string]time.Time{}
	for deadline := time.Now().Add(removalTimeout); ; {
		left, err := c.find(ctx, mark.RunLabel+"="+run)
		if err != nil || len(left) == 0 {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("after %s the cluster has yet to remove %s and %d more of run %s", removalTimeout, left[0], len(left)-1, run)
		}
		var deleting errgroup.Group
		deleting.SetLimit(requestsAtOnce)
		for _, o := range left {
			if time.Since(asked[o.String()]) < askAgain {
				continue
			}
			asked[o.String()] = time.Now()
			deleting.Go(func() error {
				if err := ignoreNotFound(persist(ctx, o.remove)); err != nil {
					return fmt.Errorf("deleting %s: %w", o, err)
				}
				return nil
			})
		}
		if err := errors.Join(deleting.Wait(), sleep.For(ctx, removalPoll)); err != nil {
			return err
		}
	}
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
