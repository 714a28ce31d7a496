package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/infra/version"
)

func newVersionCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print evictcheck's version, and the Kubernetes release that it runs by default",
		Example: "  evictcheck version",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintf(streams.Out, "evictcheck %s (%s, %s/%s), default Kubernetes %s\n",
				version.String(), runtime.Version(), runtime.GOOS, runtime.GOARCH, assets.DefaultVersion)
			return err
		},
	}
}
