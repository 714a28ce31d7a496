// Command evictcheck-controller is "evictcheck controller" and nothing else. The deployed image holds
// it, since the whole program has Kubernetes built in, and would take 30 MiB more of a node's memory.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/reference/command"
	"github.com/evictcheck/evictcheck/internal/text/plain"
)

// The statuses are evictcheck's.
const exitBadInput, exitFailed = 2, 3

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	status := exitBadInput
	controller := command.New(os.Stderr, func(err error) error {
		status = exitBadInput
		return err
	})
	controller.PreRun = func(*cobra.Command, []string) { status = exitFailed }
	root := &cobra.Command{Use: "evictcheck", SilenceErrors: true, SilenceUsage: true, CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true}}
	root.AddCommand(controller)
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "evictcheck:", plain.Lines(err.Error()))
		os.Exit(status)
	}
}
