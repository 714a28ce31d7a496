// Package sim is the target that runs a Go controller against an in-memory API
// server. Inside a testing/synctest bubble its time is virtual, so hours of
// countdown take microseconds. Package bubble sets that up.
package sim

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/infra/link"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/sim/apiserver"
	"github.com/evictcheck/evictcheck/pkg/scenario"
)

const runID = "sim"

// Controller runs an eviction controller until ctx is done.
type Controller = func(ctx context.Context, cfg *rest.Config) error

// Target is an in-memory cluster and the controller that runs against it.
type Target struct {
	// Devices says that the controller evicts for device taints too. Set it before the target is used.
	Devices bool

	server      *apiserver.Server
	client      kubernetes.Interface
	subject     *subject
	sandboxes   atomic.Int64
	unsupported atomic.Pointer[apiserver.UnsupportedError]
}

var _ target.Target = (*Target)(nil)

// Start starts a cluster and the controller, whose contexts derive from ctx.
func Start(ctx context.Context, controller Controller) *Target {
	t := &Target{}
	kubelet := &kubelet{}
	t.server = apiserver.New(apiserver.Hooks{
		PodWritten:  kubelet.podWritten,
		Unsupported: func(err *apiserver.UnsupportedError) { t.unsupported.CompareAndSwap(nil, err) },
	})
	t.client = t.server.Client()
	kubelet.server, kubelet.client = t.server, t.client
	t.subject = &subject{base: ctx, controller: controller, server: t.server, link: link.New(), crashed: make(chan error, 1)}
	t.subject.launch()
	return t
}

// Info describes the target.
func (t *Target) Info() target.Info {
	info := target.Info{
		Name: "sim", RunID: runID, KubernetesVersion: apiserver.Version,
		Components: target.Components{TaintEviction: "controller", Admission: "sim"},
		Virtual:    true, DisruptionCondition: true,
	}
	if t.Devices {
		info.Components.DeviceEviction = info.Components.TaintEviction
	}
	return info
}

// Client is the harness's own client. The objects in its watch events are read-only.
func (t *Target) Client() kubernetes.Interface { return t.client }

// Subject stops and starts the controller.
func (t *Target) Subject() target.Subject { return t.subject }

// Link is the controller's way to the API server.
func (t *Target) Link() *link.Link { return t.subject.link }

// Unsupported rules out the steps that need Kubernetes' other controllers.
func (t *Target) Unsupported(action scenario.Action) string {
	switch action.(type) {
	case scenario.CreatePod, scenario.BindPod, scenario.DeletePod, scenario.FinishPod, scenario.SetTolerations,
		scenario.AddTaint, scenario.RemoveTaint, scenario.SetTaints, scenario.DeleteNode, scenario.RestartController, scenario.APIFault,
		scenario.WatchFault, scenario.WriteFault, scenario.SetNode:
		return ""
	case scenario.AllocateClaim, scenario.TaintDevice, scenario.UntaintDevice, scenario.DeleteSlice, scenario.SetTaintRule, scenario.DeleteTaintRule:
		if claim, _ := action.(scenario.AllocateClaim); claim.ByScheduler {
			return "byScheduler needs a scheduler, which sim does not run"
		} else if !t.Devices {
			return "the controller does not evict for device taints; if it does, pass fuzz.Devices()"
		}
		return ""
	case scenario.CreateDeployment, scenario.CreateStatefulSet, scenario.CreateDaemonSet:
		return fmt.Sprintf("%s needs a scheduler and workload controllers, which sim does not run", action.Kind())
	case scenario.SetNodeReady, scenario.OnlyNodes, scenario.ShutdownNode, scenario.BootNode:
		return fmt.Sprintf("%s needs the node lifecycle controller, which sim does not run", action.Kind())
	default:
		return target.Unlisted(action)
	}
}

// Close kills the controller.
func (t *Target) Close(ctx context.Context) error {
	defer t.subject.dying.Wait()
	return t.subject.Stop(ctx)
}

// Err returns the first request that the API server could not serve, or nil.
// After one, the controller has not had a fair trial.
func (t *Target) Err() error {
	if err := t.unsupported.Load(); err != nil {
		return err
	}
	return nil
}

// Crash ends the controller as a panic in one of its goroutines would end a process.
func (t *Target) Crash(err error) { t.subject.crash(nil, err) }

// Running counts the calls of the controller that have not returned.
func (t *Target) Running() int { return int(t.subject.running.Load()) }

// LastWrite is the virtual time of the latest write. It may be called from outside the bubble.
func (t *Target) LastWrite() time.Time { return t.server.LastWrite() }
