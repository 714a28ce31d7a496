package cli

import (
	"errors"
	"regexp"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/cli/sonobuoy"
	"github.com/evictcheck/evictcheck/internal/infra/version"
	"github.com/evictcheck/evictcheck/internal/report"
)

var unexpandedFlag = regexp.MustCompile(`^--[a-z-]+=\$\([A-Z_]+\)$`)

// withoutUnsetFlags gives a plugin's flag its default if its variable is empty. Sonobuoy removes a
// variable that --plugin-env sets to nothing, and the kubelet then leaves "$(FOCUS)" as it is.
func withoutUnsetFlags(args []string) []string {
	if len(args) == 0 || args[0] != "sonobuoy" {
		return args
	}
	return slices.DeleteFunc(slices.Clone(args), unexpandedFlag.MatchString)
}

func newSonobuoyCommand(streams Streams) *cobra.Command {
	var flags runFlags
	command := &cobra.Command{
		Use:   "sonobuoy [FILE|DIR|NAME ...]",
		Short: "Run as a Sonobuoy plugin",
		Long: `Sonobuoy is run, for the container of a Sonobuoy plugin. It also posts progress to
SONOBUOY_PROGRESS_PORT, and leaves the reports and the done file in SONOBUOY_RESULTS_DIR.`,
		Example: `  evictcheck sonobuoy --target=cluster --profile=strict`,
		RunE: func(command *cobra.Command, paths []string) error {
			plugin, err := sonobuoy.FromEnvironment()
			if err != nil {
				return badInput(err)
			}
			// The report names a command that works outside Sonobuoy.
			streams.commandLine = slices.Clone(streams.commandLine)
			if i := slices.Index(streams.commandLine, command.Name()); i >= 0 {
				streams.commandLine[i] = "run"
			}
			run := sonobuoyRun(streams)
			results, err := flags.play(command.Context(), paths, streams, plugin.Hear)
			run.Took = time.Since(run.Started)
			if results == nil {
				if err == nil {
					err = badInput(errors.New("--dry-run gives Sonobuoy no results; use it with evictcheck run"))
				}
				return errors.Join(err, plugin.Abort(run, err))
			}
			outcome := flags.results.deliver(results, streams, err)
			if err := plugin.Finish(results, run, err); err != nil {
				return exitWith(results.ExitStatus(), errors.Join(outcome, err))
			}
			return outcome
		},
	}
	flags.add(command)
	// Sonobuoy would wait for results that never come. Without a worker, the flag's error is all there is to say.
	command.SetFlagErrorFunc(func(_ *cobra.Command, refusal error) error {
		plugin, err := sonobuoy.FromEnvironment()
		if err != nil {
			return refusal
		}
		return errors.Join(refusal, plugin.Abort(sonobuoyRun(streams), refusal))
	})
	return command
}

func sonobuoyRun(streams Streams) report.Run {
	return report.Run{Command: streams.commandLine, Started: time.Now(), ToolVersion: version.String()}
}
