package report_test

import (
	"strings"
	"testing"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

func TestAFailureExplainsItself(t *testing.T) {
	for want, stock := range map[string]*report.Report{
		"breaks toleration-update here too.":               judged("strict", stale),
		"does not do this.":                                judged("strict", onTime),
		"does not do this, but breaks toleration-seconds.": judged("strict", early),
	} {
		r := judged("strict", stale)
		r.AskKubernetes("1.37.2", func(scenario.Scenario) (judge.History, error) { return *stock.Scenarios[0].History, nil })
		var text strings.Builder
		_ = r.WriteText(&text, report.TextOptions{})
		for _, got := range []string{text.String(), written(t, r.WriteHTML), written(t, r.WriteJUnit)} {
			for _, part := range []string{"played on sim, " + want, "toleration-update means that editing", report.Terms} {
				if !strings.Contains(got, part) {
					t.Errorf("it lacks %q:\n%s", part, got)
				}
			}
		}
	}
}

func TestAWaivedScenarioThatGotWorseComesFirst(t *testing.T) {
	before, now := judged("core", onTime), judged("core", stale)
	before.Components.TaintEviction = "reference"
	now.Compare("old", before)
	junit, page := written(t, now.WriteJUnit), written(t, now.WriteHTML)
	if _, own, _ := strings.Cut(junit, `<testcase name="a"`); !strings.Contains(strings.Split(own, "</testcase>")[0], "<failure") {
		t.Errorf("its own case does not fail:\n%s", junit)
	}
	if strings.Index(page, `id="scenario-1"`) > strings.Index(page, "<h2>Requirements") {
		t.Error("it comes after the table")
	}
	for _, part := range []string{"Against old (subject reference, Kubernetes v1.34.3 on envtest, 20", "The baseline is of another subject"} {
		if !strings.Contains(page, part) || !strings.Contains(junit, part) {
			t.Errorf("a format lacks %q", part)
		}
	}
}

func TestALiveClustersEvictorIsNotNamed(t *testing.T) {
	r := judged("core", stale)
	r.Target = "cluster"
	if got := written(t, r.WriteJUnit); strings.Contains(got, "subject kubernetes") || !strings.Contains(r.Setting(), "the cluster's own evictor") {
		t.Errorf("got %s", got)
	}
}
