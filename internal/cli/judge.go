package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

func newJudgeCommand(streams Streams) *cobra.Command {
	var (
		waiving waiverFlags
		results resultFlags
	)
	command := &cobra.Command{
		Use:   "judge REPORT",
		Short: "Judge a saved report's histories again, with no cluster",
		Long: `Judge gives new verdicts on the histories in a saved report: a JSON file, a
folder written by --report-dir, or - for standard input. Without --profile it
starts from the waivers that the report was saved with.`,
		Example: `  evictcheck judge report.json --profile strict
  evictcheck judge new/ --baseline old/
  evictcheck judge report.json --report-dir pages`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			saved, err := readReport(args[0], streams)
			if err == nil && !command.Flags().Changed("profile") {
				waiving.startFrom(saved)
			}
			waivers, waiversErr := waiving.waivers()
			if err := errors.Join(err, waiversErr, results.prepare()); err != nil {
				return errors.Join(err, clearAfterRefusal(command, streams.commandLine))
			}
			return results.deliver(saved.Rejudge(waiving.profile, waivers), streams, nil)
		},
	}
	command.Flags().SortFlags = false
	waiving.add(command)
	command.Flags().Lookup("profile").DefValue = "the report's"
	results.add(command)
	return command
}

func readReport(path string, streams Streams) (saved *report.Report, err error) {
	if path == "-" {
		saved, err = report.Read("standard input", streams.In)
	} else {
		saved, err = report.ReadFile(path)
	}
	return saved, badInput(err)
}

// startFrom takes a report's profile, and its word on each requirement that no flag names.
func (f *waiverFlags) startFrom(saved *report.Report) {
	f.profile = saved.Profile
	named := slices.Concat(f.waive, f.require)
	for _, id := range oracle.Requirements() {
		switch {
		case slices.ContainsFunc(named, func(word string) bool { return strings.TrimSpace(word) == string(id) }):
		case saved.Waivers().Has(id):
			f.waive = append(f.waive, string(id))
		default:
			f.require = append(f.require, string(id))
		}
	}
}
