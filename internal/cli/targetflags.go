package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/cluster"
	"github.com/evictcheck/evictcheck/internal/target/kind"
)

const (
	targetEnvtest = "envtest"
	targetSim     = target.Sim
	targetKind    = "kind"
	targetCluster = "cluster"
)

// targetFlags are --target, and the flags of each target.
type targetFlags struct {
	command  *cobra.Command
	name     string
	envtest  envtestFlags
	kind     kindFlags
	cluster  clusterFlags
	settings settingFlags
}

// starter gives the runner of the chosen target, which tells progress how its start is going.
type starter func(progress io.Writer) conformance.Runner

func (f *targetFlags) add(command *cobra.Command) {
	f.addOwn(command, "where to run; --kubeconfig and --context imply cluster")
	f.settings.add(command)
	f.cluster.add(command)
}

// addOwn adds the flags of the targets that evictcheck starts itself.
func (f *targetFlags) addOwn(command *cobra.Command, usage string) {
	f.command = command
	addChoice(command, &f.name, "target", usage, targetEnvtest, targetSim, targetKind, targetCluster)
	f.envtest.add(command)
	f.kind.add(command)
	command.Flags().IntVar(&f.envtest.stretch, "stretch", 1, "for a slow machine, make every time in a scenario and every allowance `N` times as long")
}

// chosen looks at flags alone: no environment variable may turn a run on a real cluster.
func (f *targetFlags) chosen() string {
	if !f.command.Flags().Changed("target") && namesACluster(f.command) {
		return targetCluster
	}
	return f.name
}

// refuseOthers refuses each flag that the chosen target would ignore, and a stretch that is out of range.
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
	if stretch := f.envtest.stretch; stretch < 1 || stretch > scenario.MaxStretch {
		problems = append(problems, fmt.Errorf("--stretch is %d; it must be from 1 to %d", stretch, scenario.MaxStretch))
	}
	refuse(chosen != targetCluster, "needs --target cluster", clusterFlagNames...)
	refuse(chosen != targetKind, "needs --target kind", kindFlagNames...)
	refuse(chosen != targetEnvtest, "needs --target envtest", "assets", "controller-manager", "replaces", "apiserver-arg")
	refuse(chosen == targetCluster, "cannot change a cluster that evictcheck did not start", "kubernetes-version", "feature-gates", "extender-url")
	refuse(chosen == targetCluster || chosen == targetKind, "sets up a control plane; use --target sim or envtest", f.settings.names()...)
	refuse(chosen == targetSim, "is for a program, which cannot run in virtual time; use --target envtest", "controller-cmd", "extender-url")
	refuse(chosen == targetSim, "cannot change the Kubernetes that is built in; use --target envtest", "feature-gates")
	if chosen == targetSim {
		problems = append(problems, refuseOtherRelease(f.envtest.version))
	}
	const noEvictor = "would start a second evictor on a live cluster; use --target envtest or kind"
	refuse(chosen == targetCluster, noEvictor, "controller-cmd")
	refuse(chosen == targetCluster && f.envtest.controller != launch.Kubernetes, f.envtest.controller+" "+noEvictor, "controller")
	return badInput(errors.Join(problems...))
}

// prepare checks the flags without starting or fetching anything. A kind cluster's logs go below reportDir, if it is set.
func (f *targetFlags) prepare(reportDir string) (starter, error) {
	if err := errors.Join(f.refuseOthers(), f.settings.validate()); err != nil {
		return nil, err
	}
	if f.chosen() == targetSim {
		return func(io.Writer) conformance.Runner { return launch.OnSim(f.envtest.controller) }, nil
	}
	if f.cluster.settings.Stretch = f.envtest.stretch; f.chosen() == targetCluster {
		options, err := f.cluster.options()
		return func(progress io.Writer) conformance.Runner {
			return launch.On(func(ctx context.Context, scenarios []scenario.Scenario) (target.Target, error) {
				options.Scenarios, options.Progress = scenarios, progress
				return cluster.Start(ctx, options)
			})
		}, err
	}
	shared, err := f.envtest.options()
	if f.chosen() == targetKind {
		options, kindErr := f.kind.options(shared, f.envtest.version)
		return func(progress io.Writer) conformance.Runner {
			options.LogDir, options.Progress = reportDir, progress
			return launch.On(func(ctx context.Context, _ []scenario.Scenario) (target.Target, error) {
				return kind.Start(ctx, options)
			})
		}, errors.Join(err, kindErr)
	}
	return func(progress io.Writer) conformance.Runner {
		return launch.OnEnvtest(f.envtest.binaries(progress), shared)
	}, err
}

// refuseOtherRelease lets through no version, and the one that sim is built from.
func refuseOtherRelease(version string) error {
	if own := launch.SimVersion(); version != "" && strings.TrimPrefix(version, "v") != own {
		return fmt.Errorf("sim has Kubernetes %s built in; for %s use --target envtest", own, version)
	}
	return nil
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
