package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/text/plain"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

type listedScenario struct {
	Name         string               `json:"name"`
	Description  string               `json:"description"`
	Requirements []oracle.Requirement `json:"requirements"`
	Links        []string             `json:"links,omitempty"`
}

func newListCommand(streams Streams) *cobra.Command {
	var selection selectionFlags
	var output string
	command := &cobra.Command{
		Use:   "list [FILE|DIR|NAME ...]",
		Short: "List scenarios, by default the built-in catalog",
		Example: `  evictcheck list
  evictcheck list --focus time-added --output json`,
		ValidArgsFunction: completeScenarios,
		RunE: func(_ *cobra.Command, paths []string) error {
			scenarios, err := selection.load(paths, streams, false)
			if err != nil {
				return err
			}
			listed := make([]listedScenario, len(scenarios))
			rows := [][]report.Cell{{{Text: "SCENARIO"}, {Text: "REQUIREMENTS"}, {Text: "DESCRIPTION"}}}
			for i, s := range scenarios {
				listed[i] = listedScenario{s.Name, s.Description, catalog.Requirements(s), s.Links}
				rows = append(rows, []report.Cell{{Text: s.Name}, {Text: joinRequirements(listed[i].Requirements)}, {Text: s.Description}})
			}
			if output == outputJSON {
				return writeScenariosJSON(streams.Out, listed)
			}
			_, err = fmt.Fprint(streams.Out, report.TextOptions{Color: useColor(streams.Out)}.Table(rows))
			return err
		},
	}
	selection.add(command)
	addOutputFlag(command, &output)
	return command
}

func idsOf(requirements []oracle.Requirement) []string {
	ids := make([]string, len(requirements))
	for i, r := range requirements {
		ids[i] = string(r)
	}
	return ids
}

func joinRequirements(requirements []oracle.Requirement) string {
	return strings.Join(idsOf(requirements), ", ")
}

func writeScenariosJSON[T listedScenario | explainedScenario](w io.Writer, scenarios []T) error {
	return plain.WriteJSON(w, struct {
		APIVersion string `json:"apiVersion"`
		Scenarios  []T    `json:"scenarios"`
	}{scenario.APIVersion, scenarios})
}
