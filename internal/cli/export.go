package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/export"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

const outputScript = "script"

func newExportCommand(streams Streams) *cobra.Command {
	var from, output string
	command := &cobra.Command{
		Use:   "export FILE|NAME",
		Short: "Write a scenario or a finding as a bug report, with a kubectl script",
		Long: `Export writes a Markdown report that a maintainer can read and reproduce with
kubectl alone. What happened comes from a saved report if you give one, and
otherwise from Kubernetes on sim. A step that kubectl cannot play is refused.`,
		Example: `  evictcheck export toleration-shortened > issue.md
  evictcheck export --from reports toleration-shortened > issue.md
  evictcheck export --output script drain.yaml > show.sh`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeScenarios,
		RunE: func(command *cobra.Command, args []string) error {
			s, saved, err := toExport(args[0], from, streams)
			if err != nil {
				return badInput(err)
			}
			text, err := export.Script(s)
			if err != nil {
				return badInput(err)
			}
			if output == outputMarkdown {
				if text, err = reportWith(command.Context(), text, s, saved); err != nil {
					return err
				}
			}
			_, err = io.WriteString(streams.Out, text)
			return err
		},
	}
	command.Flags().StringVar(&from, "from", "", "take the scenario NAME, and what happened in it, from the saved `REPORT`")
	addFormatFlag(command, &output, outputMarkdown, outputScript)
	return command
}

// toExport returns one scenario and, if it comes from a saved report, that report with no other in it.
func toExport(name, from string, streams Streams) (s scenario.Scenario, saved *report.Report, err error) {
	if from == "" {
		found, err := catalog.Load([]string{name}, streams.In, launch.Rehearse)
		if err != nil {
			return s, nil, err
		}
		if len(found) != 1 {
			return s, nil, fmt.Errorf("%s holds %d scenarios, and export takes one", name, len(found))
		}
		return found[0], nil, nil
	}
	if saved, err = readReport(from, streams); err != nil {
		return s, nil, err
	}
	i := slices.IndexFunc(saved.Scenarios, func(r report.Result) bool { return r.Name == name })
	if i < 0 {
		return s, nil, fmt.Errorf("%s has no scenario named %q", from, name)
	}
	saved.Scenarios = saved.Scenarios[i : i+1]
	if err = json.Unmarshal(saved.Scenarios[0].Scenario, &s); err != nil {
		err = fmt.Errorf("%s: the steps of %s cannot be read: %w", from, name, err)
	}
	return s.Stretched(saved.Stretch), saved, err
}

func reportWith(ctx context.Context, script string, s scenario.Scenario, played *report.Report) (_ string, err error) {
	if played == nil {
		if played, err = launch.OnSim(launch.Kubernetes)(ctx, []scenario.Scenario{s}, conformance.Options{Profile: oracle.ProfileStrict}); err != nil {
			return "", err
		}
	}
	// A maintainer has no use for waivers.
	result := played.Rejudge(oracle.ProfileStrict, judge.Waivers{}).Scenarios[0]
	if result.Verdict == judge.Skipped || result.Verdict == judge.Inconclusive {
		return "", errors.New(s.Name + " has no verdict to report: " + result.Reason)
	}
	return export.Markdown(result, played.Title(), script), nil
}
