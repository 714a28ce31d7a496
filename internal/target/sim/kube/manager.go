package kube

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller"
	"k8s.io/kubernetes/pkg/controller/daemon"
	"k8s.io/kubernetes/pkg/controller/deployment"
	"k8s.io/kubernetes/pkg/controller/job"
	"k8s.io/kubernetes/pkg/controller/nodelifecycle"
	"k8s.io/kubernetes/pkg/controller/podgc"
	"k8s.io/kubernetes/pkg/controller/replicaset"
	"k8s.io/kubernetes/pkg/controller/resourceclaim"
	"k8s.io/kubernetes/pkg/controller/statefulset"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// Parts is a set of a control plane's parts, other than its API server and its evictors.
type Parts uint

// The parts.
const (
	NodeLifecycle Parts = 1 << iota
	PodCollector
	Deployments
	StatefulSets
	DaemonSets
	Jobs
	Claims
	Scheduler
)

// Has reports whether the set has any of those.
func (p Parts) Has(some Parts) bool { return p&some != 0 }

// The defaults of kube-controller-manager's flags that no scenario can set.
const (
	workers, daemonSetWorkers = 5, 2
	nodeStartupGracePeriod    = time.Minute
	terminatedPodsKept        = 12500
)

// passTime stands for the time that a pass of node lifecycle takes. With none, the pass that ends
// a grace period would come at its very instant, not after it, and a silent node would be noticed a pass late.
const passTime = time.Microsecond

// retryTaintsAtOnce takes the pause out of node lifecycle's retries after a conflict. It holds a lock
// meanwhile, and virtual time cannot pass while its next pass waits for that.
var retryTaintsAtOnce = sync.OnceFunc(func() { controller.UpdateTaintBackoff.Duration = 0 })

// Manager runs those of the parts that belong to kube-controller-manager.
func Manager(ctx context.Context, cfg *rest.Config, parts Parts, s scenario.Settings) error {
	retryTaintsAtOnce()
	p := newProcess(cfg)
	defer p.informers.Shutdown()
	core, apps := p.informers.Core().V1(), p.informers.Apps().V1()
	pods, nodes := core.Pods(), core.Nodes()

	var loops []func()
	var problems []error
	add := func(err error, loop func()) { loops, problems = append(loops, loop), append(problems, err) }
	if parts.Has(NodeLifecycle) {
		leases, monitored := p.informers.Coordination().V1().Leases(), nodes
		unlimited := p
		unlimited.config = rest.CopyConfig(p.config)
		unlimited.config.QPS = -1
		client := promptClient{p.client(), unlimited.client()}
		if p.shortcuts.Alive != nil {
			client.unlimited = p.shortcuts.Watcher
			leases = freshLeases{leases, p.shortcuts.Alive}
			monitored = idleNodes{nodes, &idleLister{NodeLister: nodes.Lister(), ctx: ctx, period: s.MonitorPeriod, stirredUntil: p.shortcuts.StirredUntil}}
		}
		c, err := nodelifecycle.NewNodeLifecycleController(ctx, leases, pods, monitored, apps.DaemonSets(), client,
			s.MonitorPeriod+passTime, nodeStartupGracePeriod, s.GracePeriod, float32(s.EvictionRate), float32(s.SecondaryRate), int32(s.LargeZone), float32(s.UnhealthyShare))
		add(err, func() { c.Run(ctx) })
	}
	if parts.Has(PodCollector) {
		c := podgc.NewPodGC(ctx, p.client(), pods, nodes, terminatedPodsKept)
		add(nil, func() { c.Run(ctx) })
	}
	if parts.Has(Deployments) {
		c, err := deployment.NewDeploymentController(ctx, apps.Deployments(), apps.ReplicaSets(), pods, p.client())
		add(err, func() { c.Run(ctx, workers) })
		sets := replicaset.NewReplicaSetController(ctx, apps.ReplicaSets(), pods, p.client(), replicaset.BurstReplicas)
		add(nil, func() { sets.Run(ctx, workers) })
	}
	if parts.Has(StatefulSets) {
		c := statefulset.NewStatefulSetController(ctx, pods, apps.StatefulSets(), core.PersistentVolumeClaims(), apps.ControllerRevisions(), p.client())
		add(nil, func() { c.Run(ctx, workers) })
	}
	if parts.Has(DaemonSets) {
		c, err := daemon.NewDaemonSetsController(ctx, apps.DaemonSets(), apps.ControllerRevisions(), pods, nodes, p.client(), flowcontrol.NewBackOff(time.Second, 15*time.Minute))
		add(err, func() { c.Run(ctx, daemonSetWorkers) })
	}
	if parts.Has(Jobs) {
		c, err := job.NewController(ctx, p.client(), pods, p.informers.Batch().V1().Jobs(), nil, nil) // Those two are for a gate that is off.
		add(err, func() { c.Run(ctx, workers) })
	}
	if parts.Has(Claims) {
		api := p.informers.Resource().V1()
		c, err := resourceclaim.NewController(klog.FromContext(ctx), p.client(), pods, p.informers.Scheduling().V1beta1().PodGroups(), api.ResourceClaims(), api.ResourceClaimTemplates())
		add(err, func() { c.Run(ctx, workers) })
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	var running sync.WaitGroup
	for _, loop := range loops {
		running.Go(loop)
	}
	// A loop looks at once whether its caches are full, and then every 100 ms. Filling them a moment later keeps its start from being a race.
	time.Sleep(time.Nanosecond)
	p.informers.StartWithContext(ctx)
	running.Wait()
	return nil
}
