package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/conformance/launch"
)

const mostNodesUp = 500

func newUpCommand(streams Streams) *cobra.Command {
	var flags envtestFlags
	var nodes int
	command := &cobra.Command{
		Use:   "up",
		Short: "Hold a control plane with simulated nodes open, to try things by hand",
		Long: `Up starts a real control plane on loopback, with Kubernetes' default controllers
and settings, and nodes named worker-1 and so on. Pods on them become Running,
but no container starts. It prints the path of a kubeconfig, and removes
everything when you press Ctrl-C.`,
		Example: `  evictcheck up
  evictcheck up --nodes 5 --controller reference`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if nodes < 0 || nodes > mostNodesUp {
				return badInput(fmt.Errorf("--nodes is %d; it must be from 0 to %d", nodes, mostNodesUp))
			}
			return holdOpen(command.Context(), flags, nodes, streams)
		},
	}
	command.Flags().SortFlags = false
	command.Flags().IntVar(&nodes, "nodes", 3, "simulate `N` nodes")
	flags.byHand = true
	flags.add(command)
	return command
}

func holdOpen(ctx context.Context, flags envtestFlags, nodes int, streams Streams) (err error) {
	options, err := flags.options()
	if err != nil {
		return err
	}
	streams.tidyOnInterrupt()
	plane, err := launch.Envtest(ctx, flags.binaries(streams.Err), options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, launch.Close(plane)) }()
	for i := range nodes {
		if err := plane.AddNode(ctx, fmt.Sprint("worker-", i+1)); err != nil {
			return err
		}
	}
	if _, err := fmt.Fprintln(streams.Out, plane.Kubeconfig()); err != nil {
		return err
	}
	fmt.Fprintln(streams.Err, "It is up. Set KUBECONFIG to that path in another terminal, and press Ctrl-C here to stop it.")
	return plane.Wait(ctx)
}
