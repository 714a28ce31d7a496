// Package daemon runs the reference controller and a shutdown guard as one
// process, with leader election, health checks and metrics.
package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/infra/sleep"
	"github.com/evictcheck/evictcheck/internal/reference/evictor"
)

// Options describes the process.
type Options struct {
	Config *rest.Config
	Logger *slog.Logger
	// DryRun logs evictions and writes nothing, not even the lease.
	DryRun   bool
	NoStamps bool
	Devices  bool
	// NodeGracePeriod is as in [evictor.Options].
	NodeGracePeriod time.Duration
	// Lease is nil for a single replica.
	Lease *Lease

	// Guard is served on GuardAddress by every replica, whether it leads or not.
	Guard http.Handler
	// An empty address turns its server off. StatusAddress serves /healthz, /readyz and /metrics.
	GuardAddress, StatusAddress string
}

// Run returns nil once ctx has ended and all has stopped, or why it could not go on.
func Run(ctx context.Context, o Options) error {
	// client-go takes its logger from the context.
	running, stop := context.WithCancelCause(logr.NewContextWithSlogLogger(ctx, o.Logger))
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer stop(nil)

	m := newMetrics()
	controller, err := evictor.New(o.Config, evictor.Options{
		DryRun: o.DryRun, NoStamps: o.NoStamps, Devices: o.Devices, NodeGracePeriod: o.NodeGracePeriod,
		Logger: o.Logger, Evicted: m.evicted, Failed: m.failed,
	})
	if err != nil {
		return err
	}
	m.follow(controller)
	act := func(ctx context.Context, leading func() bool) {
		// A dry run evicts nothing, and must not quiet the alert that says so.
		if !o.DryRun {
			m.leader.Set(1)
			defer m.leader.Set(0)
		}
		controller.Act(ctx, leading)
	}

	for _, s := range []server{
		{"shutdown guard", o.GuardAddress, o.Guard},
		{"status server", o.StatusAddress, statusHandler(controller, m)},
	} {
		if s.address == "" {
			continue
		}
		serve, err := s.listen(o.Logger)
		if err != nil {
			return err
		}
		tasks.Go(func() { stop(serve(running)) })
	}

	o.Logger.Info("Starting", "server", o.Config.Host, "dryRun", o.DryRun, "stamps", !o.NoStamps && !o.DryRun, "devices", o.Devices)
	tasks.Go(func() { controller.Observe(running) })
	// A replica that cannot act yet must not keep the lease from one that can.
	for !controller.Synced() && running.Err() == nil {
		_ = sleep.For(running, 10*time.Millisecond)
	}
	if o.Lease == nil || o.DryRun {
		act(running, func() bool { return true })
	} else if err := o.Lease.campaign(running, o.Config, controller.TakeOver, act); err != nil {
		return fmt.Errorf("leader election: %w", err)
	}
	if ctx.Err() == nil {
		return context.Cause(running)
	}
	o.Logger.Info("Stopped")
	return nil
}
