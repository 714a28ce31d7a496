// Package kind is the target with real kubelets: a kind cluster, whose workers
// are lent to one scenario at a time.
//
// A node turns NotReady when its CNI configuration is swapped for one that cannot be loaded, and silent when its
// kubelet is stopped. A shutdown is logind's PrepareForShutdown signal, which needs D-Bus in the node's image; the
// container is not powered off. Devices are not played, since a real kubelet starts no pod whose devices have no
// driver.
package kind

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/evictcheck/evictcheck/internal/infra/kubelet"
	"github.com/evictcheck/evictcheck/internal/infra/link"
	"github.com/evictcheck/evictcheck/internal/infra/process"
	"github.com/evictcheck/evictcheck/internal/infra/refusal"
	"github.com/evictcheck/evictcheck/internal/infra/sandbox"
	"github.com/evictcheck/evictcheck/internal/infra/subject"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
)

// Target is a kind cluster and its subject.
type Target struct {
	options    Options
	info       target.Info
	supervisor *process.Supervisor
	cluster    *kindCluster
	client     kubernetes.Interface
	workers    *pool
	refusal    *refusal.Rule
	subject    target.Subject
	link       *link.Link
	guard      *http.Server
	// noShutdown is the reason, if there is one, why shutdowns cannot be judged.
	noShutdown string
	// undo puts back, last first, what the run changed in a cluster that may outlive it.
	undo []func(context.Context) error
}

var _ target.Target = (*Target)(nil)

// Start creates or reuses a cluster and starts the subject. ctx bounds only the start.
func Start(ctx context.Context, options Options) (*Target, error) {
	config, err := options.clusterConfig()
	if err != nil {
		return nil, err
	}
	engine, err := findEngine(ctx)
	if err != nil {
		return nil, err
	}
	t := &Target{options: options, info: target.Info{Name: "kind", RunID: sandbox.NewRunID()}}
	if t.supervisor, err = supervise(options.Name); err != nil {
		return nil, err
	}
	t.cluster = newCluster(engine, options, t.info.RunID, t.supervisor)
	if err = t.cluster.open(ctx, config); err == nil && ctx.Err() == nil {
		err = t.start(ctx)
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if err != nil {
		t.ExportLogs()
	}
	if err != nil {
		return nil, errors.Join(err, t.Close(context.WithoutCancel(ctx)))
	}
	return t, nil
}

func (t *Target) start(ctx context.Context) error {
	config, err := clientcmd.BuildConfigFromFlags("", t.cluster.kubeconfig)
	if err != nil {
		return err
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	if t.client, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	// This comes before any change, since it refuses a cluster that was not made for evictcheck.
	workers, err := findWorkers(ctx, t.client)
	if err != nil {
		return err
	}
	nodes, err := t.cluster.containers()
	if err != nil {
		return err
	}
	manager, err := findManager(ctx, nodes.controlPlane)
	if err != nil {
		return err
	}
	flags, err := parseManagerFlags(manager.pod.Spec.Containers[0].Command[1:])
	if err != nil {
		return err
	}
	if err := t.attach(ctx, workers, nodes, flags); err != nil {
		return err
	}
	if err := t.prepareShutdowns(ctx, nodes, workers[0]); err != nil {
		return err
	}

	s := t.options.Subject
	if s.BuiltIn() {
		t.subject, t.undo = manager, append(t.undo, manager.Start)
		return nil
	}
	config.QPS, config.Burst = target.UsualRate, target.UsualBurst
	t.link = link.New()
	proxy, err := t.link.Serve(config, t.supervisor.Dir())
	if err != nil {
		return fmt.Errorf("starting the subject's proxy: %w", err)
	}
	own := subject.Shell(t.supervisor, s.Command, proxy.Kubeconfig)
	if s.Run != nil {
		own = subject.Function(s.Name, s.Run, proxy.Config)
	}
	t.subject, t.undo = own, append(t.undo, func(context.Context) error {
		own.Close()
		proxy.Close()
		return nil
	})
	return own.Start(ctx)
}

// attach is the part of the start that needs only the API server.
func (t *Target) attach(ctx context.Context, workers []string, machines machines, flags managerFlags) error {
	served, err := t.client.Discovery().ServerVersion()
	if err != nil {
		return fmt.Errorf("asking the API server for its version: %w", err)
	}
	minor := target.MinorOf(served.GitVersion)
	if err := flags.suit(t.options.Subject.BuiltIn(), minor); err != nil {
		return err
	}
	info := &t.info
	info.KubernetesVersion, info.DisruptionCondition = served.GitVersion, minor >= target.DisruptionConditionMinor
	info.Components = t.options.Subject.Components(t.options.guarded())
	info.MaxNodes = len(workers) + 1
	flags.describe(info)

	worker, err := t.client.CoreV1().Nodes().Get(ctx, workers[0], metav1.GetOptions{})
	if err != nil {
		return err
	}
	fleet, err := kubelet.Start(ctx, t.client, kubelet.Options{RunID: info.RunID, Minor: minor, GracePeriod: flags.gracePeriod, Stretch: t.options.Stretch})
	if err != nil {
		return err
	}
	t.undo = append(t.undo, func(context.Context) error {
		fleet.Stop()
		return nil
	})
	t.workers = newPool(t.client, info.RunID, workers, machines, sandbox.NewFactory(sandbox.Options{
		Client: t.client, RunID: info.RunID, Fleet: fleet, ShapeNode: keepSchedulerOff, ShapePod: shapePods(worker),
	}))
	t.undo = append(t.undo, func(ctx context.Context) error {
		if !t.cluster.stays() {
			return nil
		}
		return t.workers.close(ctx)
	})
	if t.cluster.reused {
		if err := t.workers.clear(ctx); err != nil {
			return err
		}
	}
	if err := t.workers.reset(ctx, workers); err != nil {
		return err
	}
	if minor >= refusal.PolicyMinor {
		if t.refusal, err = refusal.InstallPolicy(ctx, t.client, info.RunID, nil); err != nil {
			return err
		}
		t.undo = append(t.undo, t.refusal.Remove)
	}
	return t.tryPod(ctx)
}

// Info implements [target.Target].
func (t *Target) Info() target.Info { return t.info }

// Client implements [target.Target].
func (t *Target) Client() kubernetes.Interface { return t.client }

// Subject implements [target.Target].
func (t *Target) Subject() target.Subject { return t.subject }

// Link implements [target.Target].
func (t *Target) Link() *link.Link { return t.link }

// Open implements [target.Target]. It fails, and does not wait, if too few workers are free.
func (t *Target) Open(ctx context.Context, nodes int) (target.Sandbox, error) {
	return t.workers.open(ctx, nodes)
}

// Unsupported implements [target.Target].
func (t *Target) Unsupported(action scenario.Action) string {
	switch a := action.(type) {
	case scenario.CreatePod:
		return unplayableShape(a)
	case scenario.SetNode:
		return "a real kubelet keeps its Node's state, and the next scenario would inherit the rest"
	case scenario.AllocateClaim, scenario.TaintDevice, scenario.UntaintDevice, scenario.DeleteSlice, scenario.SetTaintRule, scenario.DeleteTaintRule:
		return "a real kubelet starts no pod whose devices have no driver"
	case scenario.SetZone, scenario.OnlyNodes:
		return "node lifecycle counts all of a kind cluster's nodes together"
	case scenario.CreateNode:
		return "a real kubelet registers its Node only as it starts"
	case scenario.FinishPod:
		return "a real kubelet restarts a container that ends"
	case scenario.APIFault:
		if t.refusal == nil {
			return fmt.Sprintf("refusing deletes on kind needs Kubernetes 1.%d", refusal.PolicyMinor)
		}
	case scenario.ShutdownNode, scenario.BootNode:
		return t.noShutdown
	case scenario.WatchFault, scenario.WriteFault:
		if t.link == nil {
			return "on kind, Kubernetes' evictor runs inside the cluster, where the harness cannot stand between it and the API server"
		}
	case scenario.BindPod, scenario.DeletePod, scenario.SetTolerations,
		scenario.AddTaint, scenario.RemoveTaint, scenario.SetTaints, scenario.DeleteNode, scenario.RestartController,
		scenario.SetNodeReady, scenario.CreateDeployment, scenario.CreateStatefulSet, scenario.CreateDaemonSet, scenario.CreateJob:
	default:
		return target.Unlisted(action)
	}
	return ""
}

// ExportLogs saves the logs of every node, and tells Options.Progress where. Call it before Close.
func (t *Target) ExportLogs() { t.cluster.exportLogs() }

// Close implements [target.Target]. It deletes a cluster that this run created, unless Options.Keep is set.
func (t *Target) Close(ctx context.Context) error {
	var errs []error
	for ; len(t.undo) > 0; t.undo = t.undo[:len(t.undo)-1] {
		if err := t.undo[len(t.undo)-1](ctx); t.cluster.stays() {
			errs = append(errs, err)
		}
	}
	if t.guard != nil {
		_ = t.guard.Close() // Its listener is closed either way.
	}
	return errors.Join(append(errs, t.cluster.close(), t.supervisor.Close())...)
}
