package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/text/plain"
	"github.com/evictcheck/evictcheck/pkg/oracle"
	"github.com/evictcheck/evictcheck/pkg/scenario"
)

type explainedScenario struct {
	Name  string               `json:"name"`
	Tests []oracle.Requirement `json:"tests"`
	Pods  []explainedPod       `json:"pods"`
}

type explainedPod struct {
	Name     string          `json:"name"`
	Windows  []report.Window `json:"windows"`
	Required bool            `json:"required"`
	Why      string          `json:"why"`
	// KilledAt is when a shutdown ends it, and Again when the first of its replacements are evicted.
	KilledAt *oracle.Seconds  `json:"killedAt,omitempty"`
	Again    []oracle.Seconds `json:"again,omitempty"`
	// Kubernetes is absent if the scenario has a step that its model does not know.
	Kubernetes *stockEviction `json:"kubernetes,omitempty"`
}

func newExplainCommand(streams Streams) *cobra.Command {
	var output string
	var defaults defaultTolerationFlag
	command := &cobra.Command{
		Use:   "explain FILE|DIR|NAME ...",
		Short: "Show the windows that the rule gives a scenario's pods, with no cluster",
		Long: `Explain applies the rule to a scenario on paper, and shows when each pod must be
evicted and why, and what Kubernetes does where that differs.
NAME is a scenario of the built-in catalog, and - is standard input.`,
		Example: `  evictcheck explain toleration-shortened
  evictcheck explain drain.yaml --output json`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeScenarios,
		RunE: func(_ *cobra.Command, args []string) error {
			scenarios, err := catalog.Load(args, streams.In)
			if err != nil {
				return badInput(err)
			}
			explained, texts := make([]explainedScenario, len(scenarios)), make([]string, len(scenarios))
			for i, s := range scenarios {
				s = defaults.applyTo(s)
				forecast := oracle.Explain(s)
				actual := stockEvictions(s, forecast)
				explained[i] = explanationOf(s, forecast, actual)
				texts[i] = explanationText(s, forecast, actual, report.TextOptions{Color: useColor(streams.Out)})
			}
			if output == outputJSON {
				return writeScenariosJSON(streams.Out, explained)
			}
			_, err = fmt.Fprint(streams.Out, strings.Join(texts, "\n"))
			return err
		},
	}
	addOutputFlag(command, &output)
	defaults.add(command, "300")
	return command
}

func explanationOf(s scenario.Scenario, forecast oracle.Forecast, actual stockColumn) explainedScenario {
	explained := explainedScenario{Name: s.Name, Tests: append([]oracle.Requirement{}, forecast.Exercised...), Pods: []explainedPod{}}
	for _, pod := range forecast.Pods {
		told := explainedPod{Name: pod.Pod, Windows: report.WindowsOf(pod), Required: pod.Required, Why: pod.Why, Kubernetes: actual[pod.Pod]}
		if pod.KilledAt != nil {
			told.KilledAt = new(oracle.InSeconds(*pod.KilledAt))
		}
		for _, at := range pod.Again {
			told.Again = append(told.Again, oracle.InSeconds(at))
		}
		explained.Pods = append(explained.Pods, told)
	}
	return explained
}

func explanationText(s scenario.Scenario, forecast oracle.Forecast, actual stockColumn, style report.TextOptions) string {
	text := style.Paint(report.Bold, s.Name) + "\n"
	if s.Description != "" {
		text += plain.Text(strings.TrimSpace(s.Description)) + "\n"
	}
	rows := [][]report.Cell{{{Text: "POD"}, {Text: "EVICTED"}, {Text: "WHY"}}}
	for _, pod := range forecast.Pods {
		rows = append(rows, []report.Cell{{Text: pod.Pod}, {Text: catalog.Fate(pod, s.Until)}, {Text: pod.Why}})
	}
	tests := joinRequirements(forecast.Exercised)
	if tests == "" {
		tests = "no requirement"
	}
	return fmt.Sprintf("%s\n%s\nIt runs for %s and tests %s.\n%s", text, style.Table(actual.addTo(rows)), s.Until, tests, taintDelayNote(s))
}
