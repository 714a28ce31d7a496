package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/text/plain"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

type explainedScenario struct {
	Name  string               `json:"name"`
	Tests []oracle.Requirement `json:"tests"`
	Pods  []explainedPod       `json:"pods"`
	// Workloads are as Kubernetes left them. NotPlayed says why nothing is told of Kubernetes, if so.
	Workloads []playedWorkload `json:"workloads,omitempty"`
	NotPlayed string           `json:"notPlayed,omitempty"`
}

type explainedPod struct {
	Name     string          `json:"name"`
	Windows  []report.Window `json:"windows"`
	Required bool            `json:"required"`
	Why      string          `json:"why"`
	// KilledAt is when a shutdown ends it, and Again when Kubernetes evicted the first of its replacements.
	KilledAt   *judge.Seconds  `json:"killedAt,omitempty"`
	Again      []judge.Seconds `json:"again,omitempty"`
	Kubernetes *playedEviction `json:"kubernetes,omitempty"`

	fate string
}

func newExplainCommand(streams Streams) *cobra.Command {
	var output string
	var defaults defaultTolerationFlag
	var settings settingFlags
	command := &cobra.Command{
		Use:   "explain FILE|DIR|NAME ...",
		Short: "Show what the rule gives a scenario's pods, and what Kubernetes does with them",
		Long: `Explain shows when each pod of a scenario must be evicted, and why. It then plays
the scenario on Kubernetes' own code in virtual time, and shows where that
differs and what becomes of each workload. It needs no cluster.
NAME is a scenario of the built-in catalog, and - is standard input.`,
		Example: `  evictcheck explain toleration-shortened
  evictcheck explain drain.yaml --output json`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeScenarios,
		RunE: func(_ *cobra.Command, args []string) error {
			scenarios, err := catalog.Load(args, streams.In, launch.Rehearse)
			if err := errors.Join(badInput(err), settings.validate()); err != nil {
				return err
			}
			settings.applyTo(scenarios)
			explained, texts := make([]explainedScenario, len(scenarios)), make([]string, len(scenarios))
			for i, s := range scenarios {
				explained[i] = explain(s.Under(defaults.settings()))
				texts[i] = explained[i].text(s, report.TextOptions{Color: useColor(streams.Out)})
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
	settings.add(command)
	return command
}

func explain(s scenario.Scenario) explainedScenario {
	explained := explainedScenario{Name: s.Name, Pods: []explainedPod{}}
	var forecast judge.Forecast
	played, err := launch.Rehearse(s)
	if err != nil {
		forecast, explained.NotPlayed = judge.Explain(s), err.Error()
	} else {
		forecast = judge.ExplainAsPlayed(s, played)
	}
	explained.Tests = append([]oracle.Requirement{}, forecast.Exercised...)
	for _, pod := range forecast.Pods {
		told := explainedPod{Name: pod.Pod, Windows: report.WindowsOf(pod), Required: pod.Required, Why: pod.Why, fate: catalog.Fate(pod, s.Until)}
		if pod.KilledAt != nil {
			told.KilledAt = new(judge.InSeconds(*pod.KilledAt))
		}
		explained.Pods = append(explained.Pods, told)
	}
	if err == nil {
		explained.addPlayed(played)
	}
	return explained
}

func (e explainedScenario) text(s scenario.Scenario, style report.TextOptions) string {
	text := style.Paint(report.Bold, s.Name) + "\n"
	if s.Description != "" {
		text += plain.Text(strings.TrimSpace(s.Description)) + "\n"
	}
	differs := slices.ContainsFunc(e.Pods, func(pod explainedPod) bool { return pod.Kubernetes != nil && pod.Kubernetes.Differs })
	rows := [][]report.Cell{{{Text: "POD"}, {Text: "EVICTED"}, {Text: "WHAT KUBERNETES DOES"}, {Text: "WHY"}}}
	for _, pod := range e.Pods {
		rows = append(rows, []report.Cell{{Text: pod.Name}, {Text: pod.fate + again(pod.Again)}, {Text: pod.Kubernetes.String()}, {Text: pod.Why}})
	}
	for i := range rows {
		if !differs {
			rows[i] = slices.Delete(rows[i], 2, 3)
		}
	}
	text += "\n" + style.Table(rows) + "\n"

	kubernetes := "Kubernetes " + launch.SimVersion()
	switch {
	case e.NotPlayed != "":
		text += "It was not played on Kubernetes, so any failed node is taken to be tainted at once: " + plain.Text(e.NotPlayed) + ".\n"
	case !differs:
		text += "Played on " + kubernetes + ", each pod goes or stays as the rule says.\n"
	default:
		text += "That column comes from playing it on " + kubernetes + ".\n"
	}
	if e.NotPlayed == "" && s.FailsNodes() {
		text += "Each countdown begins when node lifecycle tainted the node there.\n"
	}
	for _, workload := range e.Workloads {
		text += "The workload " + workload.Name + " " + workload.Story + ".\n"
	}
	return text + fmt.Sprintf("It runs for %s and tests %s.\n", s.Until, cmp.Or(joinRequirements(e.Tests), "no requirement"))
}

func (e *playedEviction) String() string {
	switch {
	case e == nil || !e.Differs:
		return "as the rule"
	case e.Window == nil:
		return "kept"
	}
	return rounded(durationOf(e.Window.From))
}

func durationOf(s judge.Seconds) time.Duration {
	return time.Duration(float64(s) * float64(time.Second))
}

func again(times []judge.Seconds) string {
	if len(times) == 0 {
		return ""
	}
	told := make([]string, len(times))
	for i, at := range times {
		told[i] = rounded(durationOf(at))
	}
	text := "; replacements at " + strings.Join(slices.Compact(told), ", ")
	if len(times) == maxAgain {
		text += " and so on"
	}
	return text
}
