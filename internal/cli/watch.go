package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/observe"
	"github.com/evictcheck/evictcheck/internal/observe/live"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/target"
)

type watchFlags struct {
	observeFlags
	kubeconfig kubeconfigFlags
	duration   time.Duration
}

func newWatchCommand(streams Streams) *cobra.Command {
	var f watchFlags
	command := &cobra.Command{
		Use:   "watch",
		Short: "Judge a live cluster's evictions as they happen, without writing to it",
		Long: `Watch lists and watches a cluster, and sends no other request. It tells of each
pod that goes, judges each eviction for a taint, and says what the reference
controller would have done. After --duration, or at Ctrl-C, it reports as run
does, with a scenario for each pod that it judged.

Exit status: 0 nothing failed, 1 a pod broke a requirement in force, 2 bad usage,
3 could not judge (a pod got no verdict, or no eviction was seen).`,
		Example: `  evictcheck watch --context production --duration 24h --report-dir reports
  evictcheck watch --node worker-7 --profile strict`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return f.run(command.Context(), streams) },
	}
	flags := command.Flags()
	flags.SortFlags = false
	f.kubeconfig.add(command)
	flags.DurationVar(&f.duration, "duration", 0, "how long to watch (default: until Ctrl-C)")
	f.add(command)
	flags.BoolVarP(&f.results.verbose, "verbose", "v", false, "also show the pods that passed in the report, with their windows")
	return command
}

func (f *watchFlags) run(ctx context.Context, streams Streams) error {
	var durationErr error
	if f.duration < 0 {
		durationErr = fmt.Errorf("--duration is %s; it cannot be negative", f.duration)
	}
	config, name, configErr := f.kubeconfig.load()
	options, err := f.options(durationErr, configErr)
	if err != nil {
		return err
	}
	// Standard output is kept for the JSON, if that is wanted.
	news, note := streams.Out, noteTo(streams.Err)
	if f.results.output == outputJSON {
		news = streams.Err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	text := report.TextOptions{Color: useColor(news), Verbose: f.results.verbose}
	options.Tell = func(r observe.Record) {
		if r.WriteText(news, text) != nil {
			stop() // Nobody is listening, as after `| head`.
		}
	}
	watcher, err := live.Start(ctx, config, live.Options{Options: options, Lease: f.lease, Note: note})
	if err != nil {
		return err
	}
	streams.tidyOnInterrupt()
	pods, nodes := watcher.Counts()
	note(fmt.Sprintf("watching Kubernetes %s; pods: %d, nodes: %d", watcher.Release, pods, nodes))
	if f.duration > 0 {
		defer time.AfterFunc(f.duration, stop).Stop()
	}
	results := watcher.Run(ctx)
	defer results.Close()

	judged, trouble := f.save(results, options, target.Info{Name: targetCluster, Cluster: name, KubernetesVersion: watcher.Release}, streams)
	if f.results.output == outputText {
		trouble = errors.Join(trouble, results.WriteSummary(streams.Out))
		fmt.Fprintln(streams.Out)
		trouble = errors.Join(trouble, judged.WriteText(streams.Out, text))
	}
	if len(judged.Scenarios) == 0 {
		trouble = errors.Join(trouble, errors.New("no eviction for a taint was seen, so nothing was judged"))
	}
	status := judged.ExitStatus()
	if results.Summary.Broke > 0 {
		status = exitFailed
	}
	return exitWith(status, errors.Join(trouble, results.Unfinished))
}
