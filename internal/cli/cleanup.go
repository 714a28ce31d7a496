package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/target/cluster"
)

func newCleanupCommand(streams Streams) *cobra.Command {
	var kubeconfig kubeconfigFlags
	var dryRun bool
	command := &cobra.Command{
		Use:   "cleanup",
		Short: "Remove what killed runs left on a cluster",
		Long: `Cleanup removes the namespaces, simulated Nodes, Leases and admission policies of
runs that ended without cleaning up. Runs that are still alive are spared.`,
		Example: `  evictcheck cleanup --context staging --dry-run
  evictcheck cleanup --context staging`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			config, name, err := kubeconfig.load()
			if err != nil {
				return err
			}
			runs, err := cluster.Cleanup(command.Context(), cluster.Options{Config: config, Name: name, Progress: streams.Err}, dryRun)
			if len(runs) == 0 && err != nil {
				return err
			}
			return errors.Join(err, writeRuns(streams.Out, runs, dryRun))
		},
	}
	kubeconfig.add(command)
	command.Flags().BoolVar(&dryRun, "dry-run", false, "only list what would be removed")
	return command
}

func writeRuns(out io.Writer, runs []cluster.Run, dryRun bool) error {
	var text strings.Builder
	if len(runs) == 0 {
		text.WriteString("Nothing to remove.\n")
	}
	for _, run := range runs {
		switch {
		case run.Alive:
			fmt.Fprintf(&text, "Spared run %s, which is alive.\n", run.ID)
		case dryRun:
			fmt.Fprintf(&text, "Would remove run %s:\n  %s\n", run.ID, strings.Join(run.Objects, "\n  "))
		default:
			fmt.Fprintf(&text, "Removed run %s:\n  %s\n", run.ID, strings.Join(run.Objects, "\n  "))
		}
	}
	_, err := io.WriteString(out, text.String())
	return err
}
