// Package cluster is the target for a cluster that the harness did not start,
// and that may have real workloads on it.
//
// It adds namespaces and simulated Nodes of its own, and changes nothing else.
// The subject is whatever evicts pods there.
//
// Its Nodes have no capacity, zone or hostname label, and are labelled out of load balancers and of node lifecycle's
// counts. Its pods are held to them by label and by name, which no autoscaler can satisfy. A Node is failed only when
// none is waiting for its taint, so that they do not queue ahead of a real one. A run paces itself for half of the
// evictor's default rate, to leave room for real evictions.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/evictcheck/evictcheck/internal/infra/device"
	"github.com/evictcheck/evictcheck/internal/infra/kubelet"
	"github.com/evictcheck/evictcheck/internal/infra/link"
	"github.com/evictcheck/evictcheck/internal/infra/refusal"
	"github.com/evictcheck/evictcheck/internal/infra/sandbox"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
)

const closeTimeout = 3 * time.Minute

// Target is a run on a user's cluster.
type Target struct {
	*connection
	options Options
	info    target.Info
	limits  limits
	devices device.Support
	// followers are the cluster's DaemonSets that make a pod for every simulated Node.
	followers []string
	hazards   []Hazard
	// noPolicies is what the run lacks for making admission policies, if anything.
	noPolicies string

	presence  *presence
	fleet     *kubelet.Fleet
	sandboxes *sandbox.Factory
	queue     *taintQueue
	subject   *commands
	// seesLeader is true if the controller manager has a Lease that may be read.
	seesLeader bool

	mu sync.Mutex
	// nodes counts those in open sandboxes.
	nodes int
}

var _ target.Target = (*Target)(nil)

// limits holds the reason, if there is one, why each kind of step cannot be done here.
type limits struct{ nodeFailure, silence, apiFault, deployments, daemonSets, strays string }

// Start checks the cluster and makes it ready for sandboxes. ctx bounds only
// the start. If it fails, it leaves nothing behind.
func Start(ctx context.Context, options Options) (*Target, error) {
	t, err := inspect(ctx, options)
	if err != nil {
		return nil, err
	}
	if err := t.start(ctx); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return nil, errors.Join(err, t.Close(ctx))
	}
	t.silence.hushed.Store(true)
	return t, nil
}

func (t *Target) start(ctx context.Context) (err error) {
	o, runID := t.options, t.info.RunID
	t.clearDeadRuns(ctx) // Their Nodes would count in the survey.
	if err := t.survey(ctx); err != nil {
		return err
	}
	if err := t.refuseHazards(); err != nil {
		return err
	}
	if len(t.followers) > 0 {
		t.say("These DaemonSets will have a Pending pod for each simulated Node: %s", strings.Join(t.followers, ", "))
	}
	if t.info.ClockOffset, t.info.ClockError, err = MeasureClock(ctx, t.serverTime); err != nil {
		return fmt.Errorf("reading the cluster's clock: %w", err)
	}
	restarts := o.StopCommand != "" && o.needs(scenario.Is[scenario.RestartController])
	if t.presence, err = announce(ctx, t.direct, t.runLease(restarts)); err != nil {
		return err
	}
	others, err := t.presence.company(ctx)
	if err != nil {
		return err
	}
	// At least half of the evictor's rate is left for real work, or for a run that starts later.
	t.info.RequestRate = target.UsualRate / float64(max(2, others+1))
	if restarts {
		t.subject = &commands{stop: o.StopCommand, start: o.StartCommand, leads: t.leaderRenews}
	}
	if err := t.findLeader(ctx); err != nil {
		return err
	}

	if t.limits.apiFault == "" && o.needs(scenario.Is[scenario.APIFault]) {
		if _, err := refusal.InstallPolicy(ctx, t.client, runID, o.Labels); err != nil {
			t.limits.apiFault = err.Error()
		}
	}
	if t.fenced() {
		if err := t.raiseFence(ctx); err != nil {
			t.lacksFence(err.Error())
		}
	}
	fleet := kubelet.Options{
		RunID: runID, Minor: target.MinorOf(t.version), Stretch: o.Stretch,
		GracePeriod: min(cmp.Or(o.NodeGracePeriod, kubelet.DefaultGracePeriod), kubelet.DefaultGracePeriod),
	}
	if t.fleet, err = kubelet.Start(ctx, t.client, fleet); err != nil {
		return err
	}
	t.sandboxes = sandbox.NewFactory(sandbox.Options{
		Client: t.client, RunID: runID, Fleet: t.fleet, Labels: o.Labels, ReservedTaints: reservedTaints(),
		ShapeNamespace: shapeNamespace, ShapeNode: shapeNode, ShapePod: t.shapePod,
	})
	if t.limits.nodeFailure == "" && o.needs(failsNode) {
		if t.queue, err = watchTaintQueue(ctx, t.client); err != nil {
			return err
		}
	}
	return t.rehearse(ctx)
}

// Info implements [target.Target].
func (t *Target) Info() target.Info { return t.info }

// Client implements [target.Target].
func (t *Target) Client() kubernetes.Interface { return t.client }

// Subject implements [target.Target].
func (t *Target) Subject() target.Subject {
	if t.subject == nil {
		return nil
	}
	return t.subject
}

// Link implements [target.Target]. There is none.
func (t *Target) Link() *link.Link { return nil }

// Unsupported implements [target.Target].
func (t *Target) Unsupported(action scenario.Action) string {
	const noLoops = "it may make the cluster create and destroy pods at full speed; allow that with --allow-loops"
	switch a := action.(type) {
	case scenario.RestartController:
		if t.options.StopCommand == "" {
			return "restarting this cluster's controller manager needs --stop-cmd and --start-cmd"
		}
	case scenario.APIFault:
		return t.limits.apiFault
	case scenario.SetNodeReady:
		if a.Health == scenario.Silent {
			return cmp.Or(t.limits.nodeFailure, t.limits.silence)
		}
		return t.limits.nodeFailure
	case scenario.ShutdownNode, scenario.BootNode:
		if !t.options.AllowLoops {
			return noLoops
		}
		return t.limits.nodeFailure
	case scenario.CreateDeployment:
		if maySpin(a) && !t.options.AllowLoops {
			return noLoops
		}
		return cmp.Or(t.limits.deployments, t.limits.strays)
	case scenario.CreateDaemonSet:
		return cmp.Or(t.limits.daemonSets, t.limits.strays)
	case scenario.AllocateClaim:
		if a.ByScheduler {
			return cmp.Or(t.devices.NoTaints, t.limits.strays)
		}
		return t.devices.NoTaints
	case scenario.TaintDevice, scenario.UntaintDevice, scenario.DeleteSlice, scenario.SetTaintRule, scenario.DeleteTaintRule:
		return t.devices.Unsupported(action)
	case scenario.WatchFault, scenario.WriteFault:
		return "on a live cluster the harness cannot stand between the subject and the API server"
	case scenario.SetZone, scenario.OnlyNodes:
		return "a zone of simulated Nodes could leave this cluster's own pods Pending, and its real Nodes cannot be left out of the count"
	case scenario.CreatePod, scenario.SetNode:
		return target.UnsafeShape(action)
	case scenario.BindPod, scenario.DeletePod, scenario.FinishPod, scenario.SetTolerations,
		scenario.AddTaint, scenario.RemoveTaint, scenario.SetTaints, scenario.DeleteNode:
	default:
		return target.Unlisted(action)
	}
	return ""
}

// maySpin reports whether a Deployment's pods could be bound to a tainted node and evicted at once, again and again.
func maySpin(a scenario.CreateDeployment) bool {
	return a.SetNodeName || slices.ContainsFunc(a.Tolerations, func(t corev1.Toleration) bool {
		return t.TolerationSeconds != nil && *t.TolerationSeconds <= 0
	})
}

// Close implements [target.Target]. It cleans up even if ctx has ended, and
// returns once the cluster has removed all that the run made.
func (t *Target) Close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	var restarted error
	if t.subject != nil {
		restarted = t.subject.close(ctx)
	}
	if t.queue != nil {
		t.queue.stop()
	}
	if t.fleet != nil {
		t.fleet.Stop()
	}
	if t.presence == nil {
		return restarted
	}
	t.presence.stop()
	t.say("Removing run %s from the cluster", t.info.RunID)
	if err := t.remove(ctx, t.info.RunID); err != nil {
		return errors.Join(restarted, fmt.Errorf("%w; evictcheck cleanup removes what is left", err))
	}
	return restarted
}
