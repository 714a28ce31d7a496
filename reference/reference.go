// Package reference is an eviction controller and a shutdown guard that meet
// every requirement of evictcheck.
//
// [Run] stands in for Kubernetes' taint eviction controller. It deletes each pod
// when its tolerations of its node's NoExecute taints run out, going by the
// current taints and tolerations. [ShutdownGuard] is a scheduler extender that
// keeps pods off nodes that are shutting down.
//
// "evictcheck controller" runs both, with leader election, metrics and health checks.
package reference

import (
	"context"
	"log/slog"
	"time"

	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/reference/evictor"
)

// Options adjusts the controller. The zero value is what [Run] uses.
type Options struct {
	// DryRun logs each eviction in place of making it, and writes nothing.
	DryRun bool
	// NoStamps stops the controller from writing to nodes: timeAdded on NoExecute taints that lack
	// it, and its record of their countdowns. Every countdown then begins again when it restarts.
	NoStamps bool
	// Devices also evicts for the taints of a pod's devices, in place of Kubernetes' device taint
	// eviction controller, and keeps the status of DeviceTaintRules.
	Devices bool
	// NodeGracePeriod is how long nodes get to report, after a start or after losing the API
	// server, before their not-ready and unreachable taints evict. It should be the cluster's
	// --node-monitor-grace-period. Zero means that flag's default of 50s, and less than zero no wait.
	NodeGracePeriod time.Duration
	// Logger is told why each pod went, and of each failed request. Nil discards that.
	Logger *slog.Logger
}

// Run evicts pods until ctx ends, and then returns nil once all its goroutines
// have. It returns an error only if cfg is unusable; requests that fail are tried again.
//
// It keeps to cfg.RateLimiter, or else to cfg.QPS and cfg.Burst, which default to
// 20 and 30. A negative QPS means no limit. It can run in a testing/synctest bubble.
//
// It takes no Lease, and so cannot tell how long nobody watched. A taint that it finds at a start and has no record of
// counts from its timeAdded, even a false one, and may evict at once. [Options.NoStamps] counts from the start instead.
func Run(ctx context.Context, cfg *rest.Config) error {
	return RunWithOptions(ctx, cfg, Options{})
}

// RunWithOptions is [Run] with options.
func RunWithOptions(ctx context.Context, cfg *rest.Config, options Options) error {
	controller, err := evictor.New(cfg, evictor.Options{
		DryRun:          options.DryRun,
		NoStamps:        options.NoStamps,
		Devices:         options.Devices,
		NodeGracePeriod: options.NodeGracePeriod,
		Logger:          options.Logger,
	})
	if err != nil {
		return err
	}
	controller.Run(ctx)
	return nil
}
