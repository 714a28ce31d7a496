package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/target/cluster"
)

func newRBACCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use:     "rbac",
		Short:   "Print the manifest that grants what a run on a cluster needs",
		Example: "  evictcheck rbac | kubectl apply -f -",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := io.WriteString(streams.Out, cluster.RBAC)
			return err
		},
	}
}
