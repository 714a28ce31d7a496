// Package cli is the evictcheck command line. Each command has a file of its
// own; results go to standard output and progress to standard error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/infra/version"
	controller "github.com/evictcheck/evictcheck/internal/reference/command"
	"github.com/evictcheck/evictcheck/internal/text/plain"
	"github.com/evictcheck/evictcheck/internal/text/redact"
)

// Main runs the command line, given without the program's name, and returns the exit status.
func Main(args []string, streams Streams) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program without waiting for the clean-up
	// A closed pipe must not end the program before it has cleaned up. Ignoring the signal would pass on to children.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	streams.interactive, streams.ownsProcess = isTerminal(streams.In), true
	return execute(ctx, args, streams)
}

func execute(ctx context.Context, args []string, streams Streams) int {
	args = withoutUnsetFlags(args)
	streams.commandLine, streams.tidying = append([]string{"evictcheck"}, args...), &atomic.Bool{}
	streams.Err = redacting{streams.Err, redact.New(streams.commandLine...)}
	// The command may notice the interrupt at the same moment as we do.
	sayInterrupted := sync.OnceFunc(func() { fmt.Fprintln(streams.Err, "evictcheck: interrupted") })
	status := make(chan int, 1)
	go func() { status <- dispatch(ctx, args, streams, sayInterrupted) }()
	select {
	case ended := <-status:
		return ended
	case <-ctx.Done():
	}
	if streams.tidying.Load() {
		return <-status
	}
	sayInterrupted()
	return exitUnjudged
}

func dispatch(ctx context.Context, args []string, streams Streams, sayInterrupted func()) int {
	root := newRootCommand(streams)
	root.SetArgs(append([]string{}, args...)) // cobra reads os.Args if these are nil
	running := false
	beforeEach(root, func(command *cobra.Command, args []string) error {
		if err := refuseEmpty(command, args); err != nil {
			return command.FlagErrorFunc()(command, err)
		}
		running = true
		verbose, _ := command.Flags().GetBool("verbose") // Not every command has it.
		// The controller's output is a log, and client-go's lines belong in it.
		streams.routeLibraryLogs(verbose || command.Name() == "controller")
		if slices.Contains([]string{"controller", "cleanup", "assets"}, command.Name()) {
			streams.tidyOnInterrupt()
		}
		return nil
	})

	command, err := root.ExecuteContextC(ctx)
	if err != nil && !running {
		err = errors.Join(err, clearAfterRefusal(command, args))
	}
	if err == nil {
		return exitOK
	}
	if !running { // cobra refused the command line
		fmt.Fprintf(streams.Err, "evictcheck: %s\nSee '%s --help'.\n", plain.Lines(inPlainWords(err)), command.CommandPath())
		return exitBadInput
	}
	if exit, ok := errors.AsType[*exitError](err); !ok || exit.err != nil {
		alone := !strings.Contains(err.Error(), "\n") // joined errors have a line each, and all are shown
		switch {
		case ctx.Err() != nil && errors.Is(err, context.Canceled) && alone:
			sayInterrupted()
		case errors.Is(err, syscall.EPIPE) && alone: // as after `| head`
		default:
			fmt.Fprintf(streams.Err, "evictcheck: %s\n", plain.Lines(err.Error()))
		}
	}
	return statusOf(err)
}

func beforeEach(command *cobra.Command, prepare func(*cobra.Command, []string) error) {
	if run := command.RunE; run != nil {
		command.RunE = func(command *cobra.Command, args []string) error {
			if err := prepare(command, args); err != nil {
				return err
			}
			return run(command, args)
		}
	}
	for _, child := range command.Commands() {
		beforeEach(child, prepare)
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
		newExportCommand(streams),
		newUpCommand(streams),
		newAuditCommand(streams),
		newWhyCommand(streams),
		newWatchCommand(streams),
		controller.New(streams.unredacted().Err, badInput),
		newSonobuoyCommand(streams),
		newAssetsCommand(streams),
		newCleanupCommand(streams),
		newRBACCommand(streams),
		newVersionCommand(streams),
	)
	addCompletionCommand(root)
	addHelpCommand(root)
	return root
}
