// Package envtest is the default target: a real control plane on loopback, with
// simulated nodes.
//
// controller-runtime's envtest brings up etcd and kube-apiserver; this package
// adds kube-controller-manager, kube-scheduler and the subject. None of them
// outlives the harness.
//
// It differs from a stock control plane so that runs are short. Node lifecycle is quick unless a scenario asks
// otherwise, and each scenario is a region of its own, so that its failed nodes wait for no others. Controllers may
// send 50 requests a second, and there is no leader election. Priority and fairness, and the admission plugins that
// would only add requests, are off.
//
// Kubernetes 1.27 and 1.28 cannot turn off eviction alone, and up to 1.26 node lifecycle then taints no failed node.
// On 1.18 a current client-go needs KUBE_FEATURE_WatchListClient=false, since its informers wait for a bookmark that
// never comes.
package envtest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/infra/device"
	"github.com/evictcheck/evictcheck/internal/infra/kubelet"
	"github.com/evictcheck/evictcheck/internal/infra/link"
	"github.com/evictcheck/evictcheck/internal/infra/process"
	"github.com/evictcheck/evictcheck/internal/infra/refusal"
	"github.com/evictcheck/evictcheck/internal/infra/sandbox"
	"github.com/evictcheck/evictcheck/internal/infra/subject"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
)

// Target is a running control plane and its subject.
type Target struct {
	options    Options
	info       target.Info
	supervisor *process.Supervisor
	plane      *plane
	admin      credentials
	client     kubernetes.Interface
	fleet      *kubelet.Fleet
	sandboxes  *sandbox.Factory
	refusal    *refusal.Rule
	guard      *http.Server
	relay      relay
	subject    *subject.Subject
	manager    clusterManager
	// link and proxy are nil if noLink says why.
	link    *link.Link
	proxy   *link.Proxy
	noLink  string
	devices device.Support

	// alive ends when a component dies, with that as its cause, or with errClosed.
	alive context.Context
	fail  context.CancelCauseFunc
	close func() error
}

var _ target.Target = (*Target)(nil)

var errClosed = errors.New("the control plane has been stopped")

// Start returns once the control plane schedules pods and the subject has been
// started. ctx bounds only the start; the target runs until Close.
func Start(ctx context.Context, options Options) (*Target, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	supervisor, err := process.NewSupervisor()
	if err != nil {
		return nil, err
	}
	t := &Target{options: options, supervisor: supervisor}
	t.alive, t.fail = context.WithCancelCause(context.Background())
	t.close = sync.OnceValue(t.tearDown)

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(t.alive, func() { cancel(t.Err()) })()
	if err := t.start(ctx); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return nil, errors.Join(err, t.close())
	}
	return t, nil
}

// Info implements [target.Target].
func (t *Target) Info() target.Info { return t.info }

// Client implements [target.Target]. Once a component has died, every request fails with [Target.Err].
func (t *Target) Client() kubernetes.Interface { return t.client }

// Config returns an administrator's config, for the harness's user.
func (t *Target) Config() *rest.Config { return rest.CopyConfig(t.admin.config) }

// Kubeconfig is the path of a file that holds Config. Close removes it.
func (t *Target) Kubeconfig() string { return t.admin.kubeconfig }

// AddUser returns a config and a kubeconfig file for a new user, who has only the rights that RBAC gives.
func (t *Target) AddUser(name string, groups ...string) (config *rest.Config, kubeconfig string, err error) {
	user, err := t.plane.addUser(name, groups...)
	return user.config, user.kubeconfig, err
}

// RestartAPIServer kills the API server and returns once it serves again, at the same address.
func (t *Target) RestartAPIServer(ctx context.Context) error { return t.plane.restartAPIServer(ctx) }

// AddNode registers a simulated node that belongs to no sandbox.
func (t *Target) AddNode(ctx context.Context, name string) error {
	_, err := t.fleet.Register(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name}}})
	return err
}

// Wait returns nil once ctx ends, or else what killed a component or the subject.
func (t *Target) Wait(ctx context.Context) error {
	defer t.failOnCrash()()
	select {
	case <-ctx.Done():
		return nil
	case <-t.alive.Done():
		return t.Err()
	}
}

// Subject implements [target.Target].
func (t *Target) Subject() target.Subject { return t.subject }

// Open implements [target.Target].
func (t *Target) Open(ctx context.Context, nodes int) (target.Sandbox, error) {
	if err := t.Err(); err != nil {
		return nil, err
	}
	opened, err := t.sandboxes.Open(ctx, nodes)
	if err != nil {
		return nil, err
	}
	return opened, nil
}

// Unsupported implements [target.Target].
func (t *Target) Unsupported(action scenario.Action) string {
	switch action.(type) {
	case scenario.ShutdownNode, scenario.BootNode:
		if t.info.Components.ShutdownGuard == "" {
			return target.NoGuard
		}
	case scenario.OnlyNodes:
		if t.options.replaces(NodeLifecycle) || target.MinorOf(t.info.KubernetesVersion) == oldestMinor {
			return "only the node lifecycle controller of Kubernetes 1.19 or later can be told not to count the harness's own nodes"
		}
	case scenario.SetNodeReady, scenario.SetZone:
	case scenario.AllocateClaim, scenario.TaintDevice, scenario.UntaintDevice, scenario.DeleteSlice, scenario.SetTaintRule, scenario.DeleteTaintRule:
		return t.devices.Unsupported(action)
	case scenario.WatchFault, scenario.WriteFault:
		return t.noLink
	case scenario.CreatePod, scenario.SetNode:
		if t.options.Stock {
			return target.UnsafeShape(action)
		}
		return ""
	case scenario.BindPod, scenario.DeletePod, scenario.FinishPod, scenario.SetTolerations,
		scenario.AddTaint, scenario.RemoveTaint, scenario.SetTaints, scenario.DeleteNode, scenario.RestartController, scenario.APIFault,
		scenario.CreateDeployment, scenario.CreateStatefulSet, scenario.CreateDaemonSet, scenario.CreateJob, scenario.CreateNode:
		return t.unprovenRestart(action)
	default:
		return target.Unlisted(action)
	}
	if t.info.Components.NodeLifecycle == "" {
		return fmt.Sprintf("Kubernetes %s taints no failed node once its own taint eviction is off", t.info.KubernetesVersion)
	}
	return ""
}

// Err says which component of the control plane died, with its log's tail, or is nil while all run.
// The subject's death is not that: see [target.Subject.Crashed].
func (t *Target) Err() error { return context.Cause(t.alive) }

// Close implements [target.Target]. It kills rather than asks, since nothing is kept.
func (t *Target) Close(context.Context) error { return t.close() }

func (t *Target) tearDown() error {
	t.fail(errClosed)
	if t.subject != nil {
		t.subject.Close()
	}
	if t.proxy != nil {
		t.proxy.Close()
	}
	if t.fleet != nil {
		t.fleet.Stop()
	}
	if t.guard != nil {
		_ = t.guard.Close() // Its listener is closed either way.
	}
	if t.refusal != nil {
		_ = t.refusal.Remove(t.alive) // This stops a webhook's server; the rule itself goes with etcd.
	}
	return t.supervisor.Close()
}

// watch fails the target if a component ends without being killed.
func (t *Target) watch(child *process.Child) {
	go func() {
		if err := child.Wait(); err != nil {
			t.fail(err)
		}
	}()
}

// failOnCrash fails the target if the subject crashes before stop is called.
func (t *Target) failOnCrash() (stop func()) {
	quit := make(chan struct{})
	var listening sync.WaitGroup
	listening.Go(func() {
		select {
		case err := <-t.subject.Crashed():
			t.fail(err)
		case <-quit:
		}
	})
	return func() {
		close(quit)
		listening.Wait()
	}
}

func (t *Target) doubts(box *sandbox.Sandbox) []string {
	if err := t.Err(); err != nil {
		return []string{err.Error()}
	}
	return t.relay.doubts(box.Nodes(), box.HadWorkloadsBy)
}
