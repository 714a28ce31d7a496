package conformance_test

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/history"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/pkg/oracle"
	"github.com/evictcheck/evictcheck/reference"
)

func TestStretchMovesEveryDeadlineAndNothingElse(t *testing.T) {
	scenarios, err := catalog.Load(nil, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range scenarios {
		for _, factor := range []int{3, scenario.MaxStretch} {
			k := time.Duration(factor)
			plain, stretched := judge.Plan(s, judge.MinSlack), judge.Plan(s.Stretched(factor), k*judge.MinSlack)
			for i, pod := range plain.Pods {
				got := stretched.Pods[i]
				if got.Required != pod.Required || pod.Required && got.Windows[0].From != k*pod.Windows[0].From {
					t.Errorf("%s by %d: %+v became %+v", s.Name, factor, pod, got)
				}
			}
			for _, id := range s.Requirements {
				if !slices.Contains(stretched.Exercised, oracle.Requirement(id)) {
					t.Errorf("%s by %d no longer tests %s", s.Name, factor, id)
				}
			}
		}
	}
}

func TestAStretchedCatalogKeepsItsVerdicts(t *testing.T) {
	scenarios, err := catalog.Load(nil, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	play := func(stretch int) (results *report.Report) {
		if err := bubble.Run(t, reference.Run, bubble.Options{}, func(ctx context.Context, simulated *sim.Target) (err error) {
			results, err = conformance.Run(ctx, simulated, scenarios, conformance.Options{Profile: oracle.ProfileStrict, Stretch: stretch})
			return err
		}); err != nil {
			t.Fatal(err)
		}
		return results
	}
	plain, stretched := play(0), play(3)
	for i, want := range plain.Scenarios {
		got := stretched.Scenarios[i]
		if got.Verdict != want.Verdict || want.History != nil && (got.History.Until != 3*want.History.Until || got.History.Conditions.Slack != 3*judge.MinSlack) {
			t.Errorf("%s went from %s to %s: %q", want.Name, want.Verdict, got.Verdict, got.Story())
		}
	}

	var saved bytes.Buffer
	if err := stretched.WriteJSON(&saved); err != nil {
		t.Fatal(err)
	}
	read, err := report.Read("saved", &saved)
	if err != nil {
		t.Fatal(err)
	}
	again := read.Rejudge(read.Profile, read.Waivers())
	if !strings.Contains(again.Setting(), "time stretched by 3") {
		t.Errorf("the setting is %q", again.Setting())
	}
	for i, want := range stretched.Scenarios {
		if diff := cmp.Diff(want.Pods, again.Scenarios[i].Pods); diff != "" || again.Scenarios[i].Verdict != want.Verdict {
			t.Errorf("%s, judged again, is %s:\n%s", want.Name, again.Scenarios[i].Verdict, diff)
		}
	}
}

func TestASlowMachineIsToldToStretch(t *testing.T) {
	advice := func(stretch int, trouble history.Fact) string {
		s, start := scenario.Scenario{Until: time.Second}.Stretched(stretch), time.Now()
		h := history.Build(history.Setting{Scenario: s, Start: start, End: start.Add(s.Until)}, []history.Event{{What: trouble}})
		return report.New(report.Run{Stretch: stretch}, []report.Entry{{History: &h}}).StretchAdvice()
	}
	for _, c := range []struct {
		stretch int
		trouble history.Fact
		want    string
	}{
		{1, history.Probe{Delay: 6 * time.Second}, "--stretch 3"},
		{3, history.Probe{Delay: 6 * time.Second}, ""},
		{3, history.Probe{Delay: 10 * time.Second}, "--stretch 9"},
		{scenario.MaxStretch, history.Probe{Delay: time.Minute}, ""},
		{1, history.Doubt("step 1 (taint): forbidden"), ""},
	} {
		if got := advice(c.stretch, c.trouble); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%+v: %q", c, got)
		}
	}
}
