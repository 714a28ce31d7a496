// Package launch starts a control plane of the harness's own, with the subject that a user chose.
package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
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
	options.Subject = target.Evictor{Name: Reference, Run: referenceWith(options.NodeGrace())}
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

// OnEnvtest starts a control plane for each set of settings that the scenarios ask for, one after another.
func OnEnvtest(binaries assets.Options, options envtest.Options) conformance.Runner {
	settingsOf := func(s scenario.Scenario) scenario.Settings { return options.Effective().With(s.Settings) }
	return conformance.InParts(settingsOf, 1, func(ctx context.Context, scenarios []scenario.Scenario, check conformance.Options) (conformance.Part, error) {
		options := options
		if options.Settings = scenarios[0].Settings; options.Subject.Name == Reference {
			options = WithReference(options)
		}
		t, err := Envtest(ctx, binaries, options)
		if err != nil {
			return conformance.Part{}, err
		}
		part, err := conformance.PlayPart(ctx, t, scenarios, check)
		return part, errors.Join(err, Close(t))
	})
}

// On plays all the scenarios on the one target that start gives.
func On(start func(context.Context, []scenario.Scenario) (target.Target, error)) conformance.Runner {
	return func(ctx context.Context, scenarios []scenario.Scenario, check conformance.Options) (*report.Report, error) {
		t, err := start(ctx, scenarios)
		if err != nil {
			return nil, err
		}
		results, err := conformance.Run(ctx, t, scenarios, check)
		return results, errors.Join(err, CloseAfter(ctx, t, results == nil || results.ExitStatus() != report.ExitOK))
	}
}

// CloseAfter is [Close], but first saves a kind cluster's logs if the run went wrong and was not interrupted.
func CloseAfter(ctx context.Context, t target.Target, wentWrong bool) error {
	if nodes, ok := t.(*kind.Target); ok && wentWrong && ctx.Err() == nil {
		nodes.ExportLogs()
	}
	return Close(t)
}

// KindImage names kind's node image for a Kubernetes version, or none for none.
func KindImage(version string) string {
	if version == "" {
		return ""
	}
	return "kindest/node:v" + strings.TrimPrefix(version, "v")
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
