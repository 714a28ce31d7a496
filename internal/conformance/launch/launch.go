// Package launch starts a control plane of the harness's own, with the subject that a user chose.
package launch

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
	"github.com/evictcheck/evictcheck/internal/target/kind"
	"github.com/evictcheck/evictcheck/reference"
)

// The subjects that are built in.
const (
	Kubernetes = "kubernetes"
	Reference  = "reference"
)

// closeTimeout bounds a target's clean-up, which goes on after an interrupt.
const closeTimeout = 3 * time.Minute

// WithReference makes the reference controller the subject, and its guard the scheduler's extender.
func WithReference(options envtest.Options) envtest.Options {
	options.Subject = target.Evictor{Name: Reference, Run: func(ctx context.Context, config *rest.Config) error {
		return reference.RunWithOptions(ctx, config, reference.Options{NodeGracePeriod: options.NodeGrace(), Devices: true})
	}}
	options.Replaces = []envtest.Job{envtest.TaintEviction, envtest.DeviceEviction}
	options.Guard = reference.ShutdownGuard()
	return options
}

// Envtest finds or installs the binaries, and starts the envtest target on them.
func Envtest(ctx context.Context, binaries assets.Options, options envtest.Options) (*envtest.Target, error) {
	var err error
	if options.Assets, err = assets.Resolve(ctx, binaries); err != nil {
		return nil, err
	}
	if binaries.Progress == nil {
		binaries.Progress = io.Discard
	}
	fmt.Fprintf(binaries.Progress, "starting Kubernetes %s on loopback\n", options.Assets.Version)
	return envtest.Start(ctx, options)
}

// KindImage names kind's node image for a Kubernetes version, or none for none.
func KindImage(version string) string {
	if version == "" {
		return ""
	}
	return "kindest/node:v" + strings.TrimPrefix(version, "v")
}

// CloseAfter closes a target after a run. If that went wrong and was not interrupted, a kind cluster's logs are saved first.
func CloseAfter(ctx context.Context, t target.Target, results *report.Report) error {
	if nodes, ok := t.(*kind.Target); ok && ctx.Err() == nil && (results == nil || results.ExitStatus() != report.ExitOK) {
		nodes.ExportLogs()
	}
	return Close(t)
}

// Close closes a target, also when the run's context has ended.
func Close(t target.Target) error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if err := t.Close(ctx); err != nil {
		return fmt.Errorf("cleaning up: %w", err)
	}
	return nil
}
