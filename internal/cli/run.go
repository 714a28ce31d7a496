package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/runner"
)

// longScenario is the length from which a run says, before it starts, how long it will take.
const longScenario = 5 * time.Minute

type runFlags struct {
	selection selectionFlags
	waivers   waiverFlags
	timing    timingFlags
	target    targetFlags
	results   resultFlags
}

func newRunCommand(streams Streams) *cobra.Command {
	var flags runFlags
	command := &cobra.Command{
		Use:   "run [FILE|DIR|NAME ...]",
		Short: "Play scenarios on a control plane and judge every eviction",
		Long: `Run plays scenarios side by side and judges what the API server showed. With no
argument it plays the built-in catalog. NAME is one scenario of that, and - is
standard input.`,
		Example: `  evictcheck run
  evictcheck run --target sim
  evictcheck run toleration-shortened --verbose
  evictcheck run --controller reference --profile strict
  evictcheck run --controller-cmd './my-controller --verbose' drain.yaml
  evictcheck run --controller-manager _output/bin/kube-controller-manager --require toleration-update
  evictcheck run --context staging --report-dir reports`,
		ValidArgsFunction: completeScenarios,
		RunE: func(command *cobra.Command, paths []string) error {
			return flags.run(command.Context(), paths, streams)
		},
	}
	flags.add(command)
	return command
}

func (f *runFlags) add(command *cobra.Command) {
	command.Flags().SortFlags = false
	f.selection.add(command)
	f.waivers.add(command)
	f.target.add(command)
	f.timing.add(command)
	f.results.add(command)
}

func (f *runFlags) run(ctx context.Context, paths []string, streams Streams) error {
	results, err := f.play(ctx, paths, streams, func(conformance.Event) {})
	if results == nil {
		return err
	}
	return f.results.deliver(results, streams, err)
}

// play checks all input, and only then starts the target. It may return both a report and an error, or after a dry run neither.
func (f *runFlags) play(ctx context.Context, paths []string, streams Streams, also func(conformance.Event)) (*report.Report, error) {
	waivers, waiversErr := f.waivers.waivers()
	start, targetErr := f.target.prepare(f.results.dir)
	virtual := f.target.chosen() == targetSim
	scenarios, scenariosErr := f.selection.load(paths, streams, virtual)
	if err := errors.Join(waiversErr, targetErr, f.timing.validate(), f.results.prepare(), scenariosErr); err != nil {
		if !f.target.cluster.dryRun {
			err = errors.Join(err, f.results.clear())
		}
		return nil, err
	}
	if f.target.settings.applyTo(scenarios); f.target.cluster.dryRun {
		return nil, f.target.dryRun(ctx, scenarios, f.results.output, streams)
	}
	if err := cmp.Or(makeReportDir(f.results.dir), f.results.clear()); err != nil {
		return nil, err
	}
	streams.tidyOnInterrupt()

	progress := startProgress(streams.Err)
	defer progress.close()
	for _, s := range scenarios {
		if length := runner.Length(s.Stretched(f.target.envtest.stretch)); length >= longScenario && !virtual {
			fmt.Fprintf(progress, "%s runs for %s of real time\n", s.Name, length.Round(time.Second))
		}
	}
	return start(progress)(ctx, scenarios, conformance.Options{
		Profile: f.waivers.profile, Waivers: waivers, Slack: f.timing.slack, StartupTimeout: f.timing.startupTimeout,
		Stretch: f.target.envtest.stretch, Command: streams.commandLine,
		Progress: func(event conformance.Event) {
			progress.hear(event)
			also(event)
		},
	})
}
