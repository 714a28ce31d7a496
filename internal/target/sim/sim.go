// Package sim is the target that runs a cluster in one process: an API server in memory, simulated
// kubelets, and Kubernetes' own controllers and scheduler. Inside a testing/synctest bubble
// its time is virtual, so hours of countdown take microseconds. Package bubble sets that up.
package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/infra/kubelet"
	"github.com/evictcheck/evictcheck/internal/infra/link"
	"github.com/evictcheck/evictcheck/internal/infra/sandbox"
	"github.com/evictcheck/evictcheck/internal/infra/sleep"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/sim/apiserver"
	"github.com/evictcheck/evictcheck/internal/target/sim/kube"
)

// RunID is that of every run on this target.
const RunID = "sim"

// Controller runs an eviction controller until ctx is done.
type Controller = func(ctx context.Context, cfg *rest.Config) error

// Options configure a target. Only Controller is required.
type Options struct {
	// Controller is the subject, and Name what reports call it.
	Controller Controller
	Name       string
	// Limited holds the subject to the settings' request rate. Otherwise it is given no limit.
	Limited bool
	// Devices says that it evicts for device taints too.
	Devices bool
	// Guard is its scheduler extender, if it has one.
	Guard http.Handler

	// Parts are those of the control plane that run. Steps that need another are unsupported.
	Parts kube.Parts
	// Settings change the stock ones.
	Settings []scenario.Setting
	Stretch  int
	// Settle and Install are as in [apiserver.Options].
	Settle  bool
	Install *apiserver.Manifests
	// Loaded is set for a cluster that is filled through [Target.Load] and [Target.Kubelets]; its Watcher is the target's to give.
	// Start then starts only the kubelets, and leaves the rest to StartControlPlane and the subject's own Start.
	Loaded *kube.Shortcuts
}

// Target is an in-memory cluster and the controller that runs against it.
type Target struct {
	options   Options
	info      target.Info
	server    *apiserver.Server
	client    kubernetes.Interface
	sharing   kubernetes.Interface
	fleet     *kubelet.Fleet
	sandboxes *sandbox.Factory

	subject, manager, scheduler *program
	unsupported                 atomic.Pointer[apiserver.UnsupportedError]
}

var (
	_ target.Target           = (*Target)(nil)
	_ target.LifecycleStopper = (*Target)(nil)
)

// New returns a cluster in which nothing runs yet. The contexts of all that will derive from ctx.
func New(ctx context.Context, o Options) *Target {
	settings := scenario.Stock().With(o.Settings)
	t := &Target{options: o, info: describe(o, settings)}
	t.server = apiserver.New(apiserver.Options{
		Settings: settings, Settle: o.Settle, Install: o.Install,
		Unsupported: func(err *apiserver.UnsupportedError) { t.unsupported.CompareAndSwap(nil, err) },
	})
	t.client, t.sharing = t.server.Client(), t.server.SharingClient()
	limited := func(cfg *rest.Config) *rest.Config {
		cfg.QPS, cfg.Burst = float32(settings.RequestRate), int(settings.RequestRate*target.UsualBurst/target.UsualRate)
		return cfg
	}
	if o.Loaded != nil {
		o.Loaded.Watcher = t.client
	}
	t.subject = newProgram(ctx, t.server, link.New(), func(ctx context.Context, cfg *rest.Config) error {
		if o.Limited {
			cfg = limited(cfg)
		}
		return o.Controller(ctx, o.Loaded.In(cfg))
	})
	quiet := logr.NewContext(ctx, logr.Discard()) // The log is the subject's.
	// The controllers only read their caches. The scheduler trims what goes into its own, so it needs copies.
	shortcuts := cmp.Or(o.Loaded, &kube.Shortcuts{Watcher: t.client})
	t.manager = newProgram(quiet, t.server, nil, func(ctx context.Context, cfg *rest.Config) error {
		return kube.Manager(ctx, shortcuts.In(limited(cfg)), o.Parts, settings.Stretched(o.Stretch))
	})
	t.scheduler = newProgram(quiet, t.server, nil, func(ctx context.Context, cfg *rest.Config) error {
		return kube.Schedule(ctx, o.Loaded.In(cfg), o.Guard)
	})
	return t
}

func describe(o Options, settings scenario.Settings) target.Info {
	subject := target.Evictor{Name: cmp.Or(o.Name, "controller"), Run: o.Controller}
	info := target.Info{
		Name: target.Sim, RunID: RunID, KubernetesVersion: apiserver.Version(), Components: subject.Components(o.Guard != nil),
		Virtual: true, DisruptionCondition: true, Settings: &settings,
	}
	if info.Components.Admission = target.Sim; o.Devices {
		info.Components.DeviceEviction = subject.Name
	}
	if o.Parts.Has(kube.NodeLifecycle) {
		info.ExpectLifecycle(o.Stretch)
	}
	if o.Limited {
		info.RequestRate = settings.RequestRate
	}
	return info
}

// Start starts the kubelets, the control plane and the subject. Close must follow, even if it fails.
func (t *Target) Start(ctx context.Context) (err error) {
	parts := t.options.Parts
	fleet := kubelet.Options{RunID: RunID, Minor: target.MinorOf(t.info.KubernetesVersion), Stretch: t.options.Stretch, GracePeriod: t.info.NodeGracePeriod}
	if t.options.Loaded != nil {
		fleet.Heartbeats = kubelet.NoHeartbeats
		t.fleet, err = kubelet.Start(ctx, t.sharing, fleet)
		return err
	}
	t.subject.launch()
	if fleet.Terse = parts == 0; !parts.Has(kube.NodeLifecycle) {
		fleet.Heartbeats = kubelet.NoHeartbeats
	}
	if t.fleet, err = kubelet.Start(ctx, t.sharing, fleet); err != nil {
		return err
	}
	t.sandboxes = sandbox.NewFactory(sandbox.Options{
		Client: t.sharing, RunID: RunID, Fleet: t.fleet, Bare: true, OwnRegions: parts.Has(kube.NodeLifecycle), Remove: t.server.RemoveNamespace,
	})
	return t.StartControlPlane(ctx)
}

// StartControlPlane starts the scheduler and the controllers, and returns once their caches are full.
func (t *Target) StartControlPlane(ctx context.Context) error {
	if t.options.Parts.Has(kube.Scheduler) {
		t.scheduler.launch()
	}
	if t.options.Parts == 0 {
		return nil
	}
	return t.StartLifecycle(ctx)
}

// Load is [apiserver.Server.Load].
func (t *Target) Load(object runtime.Object) error { return t.server.Load(object) }

// Writes is [apiserver.Server.Writes].
func (t *Target) Writes() uint64 { return t.server.Writes() }

// Kubelets serve the nodes that are registered with them, and the pods there that have the label of [RunID].
func (t *Target) Kubelets() *kubelet.Fleet { return t.fleet }

// StopLifecycle implements [target.LifecycleStopper]. As on a real cluster, the other controllers stop with it.
func (t *Target) StopLifecycle(ctx context.Context) error { return t.manager.Stop(ctx) }

// StartLifecycle implements [target.LifecycleStopper].
func (t *Target) StartLifecycle(ctx context.Context) error {
	if t.options.Parts&^kube.Scheduler != 0 {
		t.manager.launch()
	}
	return sleep.For(ctx, syncTime)
}

// Info describes the target.
func (t *Target) Info() target.Info { return t.info }

// Client is the harness's own client. The objects in its watch events are read-only.
func (t *Target) Client() kubernetes.Interface { return t.client }

// SharingClient is [apiserver.Server.SharingClient].
func (t *Target) SharingClient() kubernetes.Interface { return t.sharing }

// Subject stops and starts the controller.
func (t *Target) Subject() target.Subject { return t.subject }

// Link is the controller's way to the API server.
func (t *Target) Link() *link.Link { return t.subject.link }

// Unsupported implements [target.Target].
func (t *Target) Unsupported(action scenario.Action) string {
	switch {
	case scenario.OnDevices(scenario.Step{Action: action}) && !t.options.Devices:
		return "the controller does not evict for device taints; if it does, pass fuzz.Devices()"
	case needs(action)&^t.options.Parts != 0:
		return action.Kind() + " needs a part of the control plane that was not started"
	}
	return ""
}

// Close kills all that runs.
func (t *Target) Close(ctx context.Context) error {
	var problems []error
	for _, p := range []*program{t.subject, t.manager, t.scheduler} {
		defer p.dying.Wait()
		problems = append(problems, p.Stop(ctx))
	}
	if t.fleet != nil {
		t.fleet.Stop()
	}
	return errors.Join(problems...)
}

// Err returns the first request that the API server could not serve, or the end of a part of the
// control plane, or nil. After either, the controller has not had a fair trial.
func (t *Target) Err() error {
	if err := t.unsupported.Load(); err != nil {
		return err
	}
	select {
	case err := <-t.manager.crashed:
		return fmt.Errorf("the simulated controller manager ended: %w", err)
	case err := <-t.scheduler.crashed:
		return fmt.Errorf("the simulated scheduler ended: %w", err)
	default:
		return nil
	}
}

// Crash ends the controller as a panic in one of its goroutines would end a process.
func (t *Target) Crash(err error) { t.subject.crash(nil, err) }

// HasControllers reports whether any part of the control plane runs beside the subject.
func (t *Target) HasControllers() bool { return t.options.Parts != 0 }

// Running counts the calls of the controller that have not returned.
func (t *Target) Running() int { return int(t.subject.running.Load()) }

// LastWrite is the virtual time of the latest write. It may be called from outside the bubble.
func (t *Target) LastWrite() time.Time { return t.server.LastWrite() }
