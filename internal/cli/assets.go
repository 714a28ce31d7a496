package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/infra/assets"
)

func newAssetsCommand(streams Streams) *cobra.Command {
	var version string
	command := &cobra.Command{
		Use:   "assets",
		Short: "Install a control plane's programs and print their folder",
		Long: `Assets puts etcd, kube-apiserver, kube-controller-manager and kube-scheduler in the
cache, unless they are there. EVICTCHECK_ASSET_SOURCES picks and orders the sources:
conda, release, source.`,
		Example: `  export KUBEBUILDER_ASSETS=$(evictcheck assets --kubernetes-version 1.34.3)`,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			dir, err := assets.Install(command.Context(), version, streams.Err)
			if err == nil {
				_, err = fmt.Fprintln(streams.Out, dir)
			}
			return err
		},
	}
	command.Flags().StringVar(&version, "kubernetes-version", assets.DefaultVersion, "the Kubernetes `VERSION` to install, 1.18 or later")
	return command
}
