package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/cluster"
	"github.com/evictcheck/evictcheck/internal/target/kind"
	"github.com/evictcheck/evictcheck/pkg/scenario"
)

const (
	targetEnvtest = "envtest"
	targetKind    = "kind"
	targetCluster = "cluster"
)

// targetFlags are --target, and the flags of each target.
type targetFlags struct {
	command *cobra.Command
	name    string
	envtest envtestFlags
	kind    kindFlags
	cluster clusterFlags
}

// starter starts the chosen target for those scenarios.
type starter func(ctx context.Context, scenarios []scenario.Scenario, progress io.Writer) (target.Target, error)

func (f *targetFlags) add(command *cobra.Command) {
	f.command = command
	addChoice(command, &f.name, "target", "where to run; --kubeconfig and --context imply cluster", targetEnvtest, targetKind, targetCluster)
	f.envtest.add(command)
	f.cluster.add(command)
	f.kind.add(command)
}

// chosen looks at flags alone: no environment variable may turn a run on a real cluster.
func (f *targetFlags) chosen() string {
	if !f.command.Flags().Changed("target") && f.cluster.kubeconfig.given() {
		return targetCluster
	}
	return f.name
}

// refuseOthers refuses each flag that the chosen target would ignore.
func (f *targetFlags) refuseOthers() error {
	chosen := f.chosen()
	var problems []error
	refuse := func(applies bool, why string, names ...string) {
		for _, name := range names {
			if applies && f.command.Flags().Changed(name) {
				problems = append(problems, fmt.Errorf("--%s %s", name, why))
			}
		}
	}
	refuse(chosen != targetCluster, "needs --target cluster", clusterFlagNames...)
	refuse(chosen != targetKind, "needs --target kind", kindFlagNames...)
	refuse(chosen != targetEnvtest, "needs --target envtest", "assets", "controller-manager", "replaces")
	refuse(chosen == targetCluster, "cannot change a cluster that evictcheck did not start", "kubernetes-version", "feature-gates", "extender-url")
	const noEvictor = "would start a second evictor on a live cluster; use --target envtest or kind"
	refuse(chosen == targetCluster, noEvictor, "controller-cmd")
	refuse(chosen == targetCluster && f.envtest.controller != launch.Kubernetes, f.envtest.controller+" "+noEvictor, "controller")
	return badInput(errors.Join(problems...))
}

// prepare checks the flags without starting or fetching anything. A kind cluster's logs go below reportDir, if it is set.
func (f *targetFlags) prepare(reportDir string) (starter, error) {
	if err := f.refuseOthers(); err != nil {
		return nil, err
	}
	if f.chosen() == targetCluster {
		options, err := f.cluster.options()
		return func(ctx context.Context, scenarios []scenario.Scenario, progress io.Writer) (target.Target, error) {
			options.Scenarios, options.Progress = scenarios, progress
			return cluster.Start(ctx, options)
		}, err
	}
	shared, err := f.envtest.options()
	if f.chosen() == targetKind {
		options, kindErr := f.kind.options(shared, f.envtest.version)
		return func(ctx context.Context, _ []scenario.Scenario, progress io.Writer) (target.Target, error) {
			options.LogDir, options.Progress = reportDir, progress
			return kind.Start(ctx, options)
		}, errors.Join(err, kindErr)
	}
	return func(ctx context.Context, _ []scenario.Scenario, progress io.Writer) (target.Target, error) {
		return f.envtest.start(ctx, shared, progress)
	}, err
}

// dryRun prints what a run of those scenarios would create on a cluster. prepare must have passed.
func (f *targetFlags) dryRun(ctx context.Context, scenarios []scenario.Scenario, format string, streams Streams) error {
	options, err := f.cluster.options()
	if err != nil {
		return err
	}
	options.Scenarios, options.Progress = scenarios, streams.Err
	plan, err := cluster.DryRun(ctx, options)
	if err != nil {
		return err
	}
	return writePlan(streams.Out, plan, format)
}
