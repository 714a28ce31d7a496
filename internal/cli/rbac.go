package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/observe/live"
	"github.com/evictcheck/evictcheck/internal/target/cluster"
)

func newRBACCommand(streams Streams) *cobra.Command {
	var watchAlone bool
	command := &cobra.Command{
		Use:   "rbac",
		Short: "Print the manifest that grants what run and watch need on a cluster",
		Long: `Rbac prints two service accounts, with their roles: evictcheck for run and cleanup,
and evictcheck-watch, which can only read, for watch.`,
		Example: `  evictcheck rbac | kubectl apply -f -
  evictcheck rbac --watch | kubectl apply -f -`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			manifest := cluster.RBAC + "---\n" + live.RBAC
			if watchAlone {
				manifest = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: evictcheck\n---\n" + live.RBAC
			}
			_, err := io.WriteString(streams.Out, manifest)
			return err
		},
	}
	command.Flags().BoolVar(&watchAlone, "watch", false, "print only the read-only role that watch needs")
	return command
}
