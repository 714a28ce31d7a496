package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/report/matrix"
)

const (
	outputMarkdown = "markdown"
	outputHTML     = "html"

	matrixMarkdownFile = "matrix.md"
	matrixHTMLFile     = "matrix.html"
)

var looksLikeVersion = regexp.MustCompile(`^v?\d+(\.\d+)+(-\w+\.\d+)?$`)

type matrixFlags struct {
	waivers     waiverFlags
	output, dir string

	// These apply only when there is something to run.
	target      string
	settings    settingFlags
	selection   selectionFlags
	timing      timingFlags
	scenarios   []string
	parallel    int
	noReference bool
}

func newMatrixCommand(streams Streams) *cobra.Command {
	var flags matrixFlags
	command := &cobra.Command{
		Use:   "matrix [VERSION ... | REPORT ...]",
		Short: "Set requirements against Kubernetes releases and the reference",
		Long: `Matrix plays the catalog on each Kubernetes release named, or on the default one,
and with the reference controller on the last of them. Given saved reports
instead, it runs nothing and tabulates those.

--profile, --waive and --require apply to the releases. The reference is always
judged strictly. The exit status is 0 if no column has a failed or inconclusive scenario.`,
		Example: `  evictcheck matrix
  evictcheck matrix --target sim
  evictcheck matrix 1.29.4 1.34.3 1.37.2 --report-dir results
  evictcheck matrix results/*/ --output markdown`,
		RunE: func(command *cobra.Command, args []string) error {
			if err := clearMatrix(flags.dir); err != nil {
				return err
			}
			tabulate := flags.play
			if slices.ContainsFunc(args, func(arg string) bool { return !looksLikeVersion.MatchString(arg) }) {
				for _, name := range append(flags.settings.names(), "target", "scenarios", "focus", "skip", "no-reference", "parallel", "slack", "startup-timeout") {
					if command.Flags().Changed(name) {
						return badInput(fmt.Errorf("--%s is for runs; saved reports are tabulated as they are", name))
					}
				}
				tabulate = flags.read
			}
			table, err := tabulate(command.Context(), args, streams)
			if err != nil {
				return err
			}
			return flags.deliver(table, streams)
		},
	}
	set := command.Flags()
	set.SortFlags = false
	addChoice(command, &flags.target, "target", "where to run", targetEnvtest, targetSim)
	set.StringArrayVar(&flags.scenarios, "scenarios", nil, "play `FILE|DIR|NAME`, not the whole catalog (may be repeated)")
	completeFlag(command, "scenarios", completeScenarios)
	flags.selection.add(command)
	flags.waivers.add(command)
	set.BoolVar(&flags.noReference, "no-reference", false, "leave out the reference controller's column")
	set.IntVar(&flags.parallel, "parallel", 2, "run at most `N` control planes at once")
	flags.timing.add(command)
	flags.settings.add(command)
	addFormatFlag(command, &flags.output, outputText, outputMarkdown, outputHTML)
	set.StringVar(&flags.dir, "report-dir", "", "write the table as Markdown and HTML into `DIR`, and each run's report into a folder there")
	return command
}

func (f *matrixFlags) read(_ context.Context, paths []string, streams Streams) (matrix.Matrix, error) {
	waivers, err := f.waivers.waivers()
	problems := []error{err}
	reports := make([]*report.Report, len(paths))
	for i, path := range paths {
		if looksLikeVersion.MatchString(path) {
			err = badInput(fmt.Errorf("%s is a version, and other arguments are not; give versions or reports (a folder of that name is ./%[1]s)", path))
		} else {
			reports[i], err = readReport(path, streams)
		}
		problems = append(problems, err)
	}
	if err := errors.Join(problems...); err != nil {
		return matrix.Matrix{}, err
	}
	return matrix.FromReports(reports, f.waivers.profile, waivers), nil
}

func (f *matrixFlags) deliver(table matrix.Matrix, streams Streams) error {
	var troubles []error
	for _, column := range table.Columns {
		if column.Err != nil {
			troubles = append(troubles, fmt.Errorf("%s: %w", column.Title, column.Err))
		}
	}
	if !slices.ContainsFunc(table.Columns, func(c matrix.Column) bool { return c.Report != nil }) {
		return errors.Join(troubles...)
	}
	if f.dir != "" {
		troubles = append(troubles, saveMatrix(table, f.dir))
	}
	switch f.output {
	case outputMarkdown:
		troubles = append(troubles, table.WriteMarkdown(streams.Out))
	case outputHTML:
		troubles = append(troubles, table.WriteHTML(streams.Out))
	default:
		troubles = append(troubles, table.WriteText(streams.Out, report.TextOptions{Color: useColor(streams.Out)}))
	}
	return exitWith(table.ExitStatus(), errors.Join(troubles...))
}

// clearMatrix removes an earlier table, and the reports of those columns.
func clearMatrix(dir string, titles ...string) error {
	if dir == "" {
		return nil
	}
	problems := []error{report.Remove(filepath.Join(dir, matrixMarkdownFile)), report.Remove(filepath.Join(dir, matrixHTMLFile))}
	for _, title := range titles {
		problems = append(problems, report.ClearDir(filepath.Join(dir, title)))
	}
	return aboutReportDir(errors.Join(problems...))
}

func saveMatrix(table matrix.Matrix, dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("cannot write reports: %w", err)
	}
	problems := []error{
		report.WriteFile(filepath.Join(dir, matrixMarkdownFile), table.WriteMarkdown),
		report.WriteFile(filepath.Join(dir, matrixHTMLFile), table.WriteHTML),
	}
	for _, column := range table.Columns {
		// A saved report is on disk already, and its title, which came from that file, is no safe path.
		if column.Report != nil && !column.Report.Rejudged {
			problems = append(problems, column.Report.WriteDir(filepath.Join(dir, column.Title)))
		}
	}
	return errors.Join(problems...)
}
