package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/conformance/launch"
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
	command.Flags().BoolVarP(&f.verbose, "verbose", "v", false, "also show the scenarios that passed, every pod's window, and client-go's log")
	command.Flags().StringVar(&f.dir, "report-dir", "", "write the report as JSON, JUnit and HTML into `DIR`")
	command.Flags().StringVar(&f.baselinePath, "baseline", "", "fail only on what is worse than in the saved `REPORT`")
}

// prepare reads the baseline before the run, which may be about to write over it.
func (f *resultFlags) prepare() (err error) {
	if f.baselinePath != "" {
		f.baseline, err = report.ReadFile(f.baselinePath)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("--baseline: %w; a run with --report-dir makes one", err)
	}
	return badInput(err)
}

// clear removes an earlier report from the folder, except one that this command reads.
func (f *resultFlags) clear(inputs ...string) error {
	if f.dir == "" {
		return nil
	}
	return aboutReportDir(report.ClearDir(f.dir, append(inputs, f.baselinePath)...))
}

// clearAfterRefusal is clear for a command line that was refused, perhaps half read. Any other word of it may name an input.
func clearAfterRefusal(command *cobra.Command, args []string) error {
	dir, _ := command.Flags().GetString("report-dir") // Not every command has it.
	if dir == "" || slices.Contains(args, "--dry-run") {
		return nil
	}
	if command.Name() == "matrix" {
		return clearMatrix(dir)
	}
	var inputs []string
	for i, word := range args {
		if word == "-" { // What is piped in may come from there.
			word = filepath.Join(dir, report.JSONFile)
		}
		if i > 0 && args[i-1] != "--report-dir" {
			inputs = append(inputs, strings.TrimPrefix(word, "--baseline="))
		}
	}
	return report.ClearDir(dir, inputs...)
}

func makeReportDir(dir string) error {
	if dir == "" {
		return nil
	}
	return aboutReportDir(report.MakeDir(dir))
}

func aboutReportDir(err error) error {
	if err == nil {
		return nil
	}
	return badInput(fmt.Errorf("--report-dir: %w", err))
}

// deliver prints and saves a report, and ends the command with the status that it and any trouble call for.
func (f *resultFlags) deliver(results *report.Report, streams Streams, trouble error) error {
	results.AskKubernetes(launch.SimVersion(), launch.Rehearse)
	if f.baseline != nil {
		results.Compare(f.baselinePath, f.baseline)
	}
	if f.dir != "" {
		streams.tidyOnInterrupt()
		trouble = errors.Join(trouble, results.WriteDir(f.dir))
		if f.baseline != nil && len(results.Baseline.Worse) > 0 && report.IsIn(f.baselinePath, f.dir) {
			fmt.Fprintln(streams.Err, "evictcheck: this report has replaced its own baseline, so the same command would now pass; give --report-dir another folder")
		}
	}
	if f.output == outputJSON {
		trouble = errors.Join(trouble, results.WriteJSON(streams.Out))
	} else {
		trouble = errors.Join(trouble, results.WriteText(streams.Out, report.TextOptions{Color: useColor(streams.Out), Verbose: f.verbose}))
	}
	return exitWith(results.ExitStatus(), trouble)
}
