package cli

import (
	"fmt"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/audit/stock"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/pkg/oracle"
	"github.com/evictcheck/evictcheck/pkg/scenario"
)

// stockEviction is what Kubernetes does with a pod of a scenario.
type stockEviction struct {
	// Window is null if it keeps the pod, and has no end if it may.
	Window *report.Window `json:"window"`
	// Differs means that it may not all lie within the rule's windows.
	Differs bool `json:"differs"`

	text string
}

// stockColumn has each pod's, by its label.
type stockColumn map[string]*stockEviction

func stockEvictions(s scenario.Scenario, forecast oracle.Forecast) stockColumn {
	evictions, column := stock.Play(s), stockColumn{}
	for _, pod := range forecast.Pods {
		if due, modelled := evictions[pod.Pod]; modelled && !pod.Waited { // the model has no scheduler
			column[pod.Pod] = stockEvictionOf(due, pod)
		}
	}
	return column
}

func stockEvictionOf(due stock.Span, rule oracle.Outcome) *stockEviction {
	// The rule gives no window to a pod that is due in centuries, either.
	const foreseeable = 100 * 365 * 24 * time.Hour
	if due.From > foreseeable {
		mustGo := len(rule.Windows) > 0 && rule.Windows[len(rule.Windows)-1].To != oracle.Never && rule.Required
		return &stockEviction{Differs: mustGo, text: "kept"}
	}
	e := &stockEviction{Window: &report.Window{From: oracle.InSeconds(due.From)}, text: due.From.Round(time.Millisecond).String()}
	e.Differs = !slices.ContainsFunc(rule.Windows, func(w oracle.Interval) bool { return w.From <= due.From && due.To <= w.To })
	if due.To == stock.Never {
		e.text += " or later, or kept"
		return e
	}
	if e.Window.To = new(oracle.InSeconds(due.To)); due.To != due.From {
		e.text += " to " + due.To.Round(time.Millisecond).String()
	}
	return e
}

// addTo puts the column after the rule's in a table of pods, if Kubernetes differs for any.
func (c stockColumn) addTo(rows [][]report.Cell) [][]report.Cell {
	differs := func(row []report.Cell) bool { return c[row[0].Text] != nil && c[row[0].Text].Differs }
	if !slices.ContainsFunc(rows[1:], differs) {
		return rows
	}
	for i, row := range rows {
		text := "as the rule"
		if i == 0 {
			text = "WHAT KUBERNETES DOES"
		} else if differs(row) {
			text = c[row[0].Text].text
		}
		rows[i] = slices.Insert(row, 2, report.Cell{Text: text})
	}
	return rows
}

func taintDelayNote(s scenario.Scenario) string {
	if !slices.ContainsFunc(s.Steps, scenario.Is[scenario.SetNodeReady]) && !slices.ContainsFunc(s.Steps, scenario.Is[scenario.ShutdownNode]) {
		return ""
	}
	return fmt.Sprintf("The rule's times take a failed node to be tainted at once. With its default settings Kubernetes takes up to %s\n"+
		"for a node that is not ready, and %s to %s for a silent one; longer if several fail together.\n",
		stock.NotReadyDelay.To, stock.SilentDelay.From, stock.SilentDelay.To)
}

// applyTo writes the cluster's defaults into each pod that would be given them. A DaemonSet's pods never are.
func (f *defaultTolerationFlag) applyTo(s scenario.Scenario) scenario.Scenario {
	if f.given == nil {
		return s
	}
	s.Steps = slices.Clone(s.Steps)
	for i, step := range s.Steps {
		if pod, ok := step.Action.(scenario.CreatePod); ok {
			pod.Tolerations = f.given.Admit(pod.Tolerations)
			s.Steps[i].Action = pod
		} else if deployment, ok := step.Action.(scenario.CreateDeployment); ok {
			deployment.Tolerations = f.given.Admit(deployment.Tolerations)
			s.Steps[i].Action = deployment
		}
	}
	return s
}
