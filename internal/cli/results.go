package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/report"
)

// resultFlags say where a report goes: --output, --verbose, --report-dir and --baseline.
type resultFlags struct {
	output, dir, baselinePath string
	verbose                   bool

	baseline *report.Report
}

func (f *resultFlags) add(command *cobra.Command) {
	addOutputFlag(command, &f.output)
	command.Flags().BoolVarP(&f.verbose, "verbose", "v", false, "also show the scenarios that passed, and every pod's window")
	command.Flags().StringVar(&f.dir, "report-dir", "", "write the report as JSON, JUnit and HTML into `DIR`")
	command.Flags().StringVar(&f.baselinePath, "baseline", "", "fail only on what is worse than in the saved `REPORT`")
}

// prepare reads the baseline before the run, which may be about to write over it.
func (f *resultFlags) prepare() (err error) {
	if f.baselinePath != "" {
		f.baseline, err = report.ReadFile(f.baselinePath)
	}
	return badInput(err)
}

// deliver prints and saves a report, and ends the command with the status that it and any trouble call for.
func (f *resultFlags) deliver(results *report.Report, streams Streams, trouble error) error {
	if f.baseline != nil {
		results.Compare(f.baselinePath, f.baseline)
	}
	if f.dir != "" {
		trouble = errors.Join(trouble, results.WriteDir(f.dir))
	}
	if f.output == outputJSON {
		trouble = errors.Join(trouble, results.WriteJSON(streams.Out))
	} else {
		trouble = errors.Join(trouble, results.WriteText(streams.Out, report.TextOptions{Color: useColor(streams.Out), Verbose: f.verbose}))
	}
	return exitWith(results.ExitStatus(), trouble)
}
