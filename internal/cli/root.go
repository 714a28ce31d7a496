// Package cli is the evictcheck command line. Each command has a file of its
// own; results go to standard output and progress to standard error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/infra/version"
	"github.com/evictcheck/evictcheck/internal/text/plain"
)

// Main runs the command line, given without the program's name, and returns the exit status.
func Main(args []string, streams Streams) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program without waiting for the clean-up
	// A closed pipe must not end the program before it has cleaned up. Ignoring the signal would pass on to children.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return execute(ctx, args, streams.until(ctx))
}

func execute(ctx context.Context, args []string, streams Streams) int {
	streams.commandLine = append([]string{"evictcheck"}, args...)
	root := newRootCommand(streams)
	root.SetArgs(append([]string{}, args...)) // cobra reads os.Args if these are nil
	running := false
	markRunning(root, &running)

	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitOK
	}
	if !running { // cobra refused the command line
		fmt.Fprintf(streams.Err, "evictcheck: %s\nSee '%s --help'.\n", plain.Lines(err.Error()), command.CommandPath())
		return exitBadInput
	}
	if exit, ok := errors.AsType[*exitError](err); !ok || exit.err != nil {
		alone := !strings.Contains(err.Error(), "\n") // joined errors have a line each, and all are shown
		switch {
		case ctx.Err() != nil && errors.Is(err, context.Canceled) && alone:
			fmt.Fprintln(streams.Err, "evictcheck: interrupted")
		case errors.Is(err, syscall.EPIPE) && alone: // as after `| head`
		default:
			fmt.Fprintf(streams.Err, "evictcheck: %s\n", plain.Lines(err.Error()))
		}
	}
	return statusOf(err)
}

func markRunning(command *cobra.Command, running *bool) {
	if run := command.RunE; run != nil {
		command.RunE = func(command *cobra.Command, args []string) error {
			*running = true
			return run(command, args)
		}
	}
	for _, child := range command.Commands() {
		markRunning(child, running)
	}
}

func newRootCommand(streams Streams) *cobra.Command {
	root := &cobra.Command{
		Use:   "evictcheck",
		Short: "Check that pods are evicted when their tolerations say, and only then",
		Long: `evictcheck plays scenarios of taints and tolerations against a Kubernetes control
plane or an eviction controller, and judges each eviction by the rule.

Exit status: 0 nothing failed, 1 a scenario failed, 2 bad usage or input,
3 could not judge (set-up failed, a scenario was inconclusive, or nothing ran).`,
		Example: `  evictcheck run
  evictcheck run --controller reference --profile strict
  evictcheck explain drain.yaml`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.Err)
	root.AddCommand(
		newRunCommand(streams),
		newListCommand(streams),
		newExplainCommand(streams),
		newFuzzCommand(streams),
		newJudgeCommand(streams),
		newMatrixCommand(streams),
		newAuditCommand(streams),
		newControllerCommand(streams),
		newSonobuoyCommand(streams),
		newAssetsCommand(streams),
		newCleanupCommand(streams),
		newRBACCommand(streams),
		newVersionCommand(streams),
	)
	addCompletionCommand(root)
	return root
}
