package report_test

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/report/reporttest"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

var (
	onTime  = reporttest.OnTime("a")
	stale   = reporttest.Stale("a")
	early   = reporttest.Early("a")
	doubted = reporttest.Doubted("a", "the watch broke")
	skipped = reporttest.Skipped("a", "no restarts")
)

func judged(profile string, entries ...report.Entry) *report.Report {
	return report.New(reporttest.Run(profile), entries)
}

func written(t testing.TB, write func(io.Writer) error) string {
	t.Helper()
	var out bytes.Buffer
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func asText(r *report.Report, o report.TextOptions) func(io.Writer) error {
	return func(w io.Writer) error { return r.WriteText(w, o) }
}

func formats(r *report.Report) map[string]func(io.Writer) error {
	return map[string]func(io.Writer) error{
		"text": asText(r, report.TextOptions{Verbose: true}), "json": r.WriteJSON, "junit": r.WriteJUnit, "html": r.WriteHTML,
	}
}

func standing(r *report.Report, id oracle.Requirement) report.Standing {
	return r.Standings()[slices.Index(oracle.Requirements(), id)]
}

func TestExitStatusAndStanding(t *testing.T) {
	meant := reporttest.Doubted("b", "the watch broke")
	meant.Scenario.Requirements = []string{string(oracle.TolerationUpdate)}
	missed := report.Entry{Scenario: meant.Scenario, Skipped: "no restarts"}
	ofDevices := missed
	ofDevices.Scenario.Steps = []scenario.Step{{Action: scenario.AllocateClaim{Name: "c", Devices: []string{"gpu"}}}}
	for _, c := range []struct {
		name   string
		report *report.Report
		exit   int
		status report.Status
		count  string
	}{
		{"kept", judged("strict", onTime, skipped), 0, report.Kept, "1"},
		{"waived", judged("core", onTime, stale), 0, report.BrokenWaived, "1 of 2"},
		{"broken", judged("strict", onTime, stale), 1, report.Broken, "1 of 2"},
		{"failure outranks doubt", judged("strict", doubted, stale), 1, report.Broken, "1 of 1"},
		{"doubt", judged("strict", doubted, onTime), 3, report.Kept, "1"},
		{"doubt where it was meant to be tested", judged("strict", meant, onTime), 3, report.PartlyTested, "1"},
		{"skipped where it was meant to be tested", judged("strict", missed, onTime), 0, report.PartlyTested, "1"},
		{"skipped for devices that nobody claims", judged("strict", ofDevices, onTime), 0, report.Kept, "1"},
		{"only that", judged("strict", missed), 3, report.NotTested, "0"},
		{"a finding outranks that", judged("core", meant, stale), 3, report.BrokenWaived, "1 of 1"},
		{"doubt exercises nothing", judged("strict", doubted), 3, report.NotTested, "0"},
		{"all skipped", judged("strict", skipped), 3, report.NotTested, "0"},
		{"nothing ran", judged("strict"), 3, report.NotTested, "0"},
	} {
		got := standing(c.report, oracle.TolerationUpdate)
		if c.report.ExitStatus() != c.exit || got.Status != c.status || got.Count() != c.count {
			t.Errorf("%s: exit %d, %s, %s; want %d, %s, %s", c.name, c.report.ExitStatus(), got.Status, got.Count(), c.exit, c.status, c.count)
		}
	}
}

func TestFindingThatTakesTwoWaivers(t *testing.T) {
	r := report.New(reporttest.Run("strict", oracle.TolerationUpdate), []report.Entry{stale})
	r.Scenarios[0].Findings = []judge.Finding{{Requirements: []oracle.Requirement{oracle.TolerationUpdate, oracle.TimeAdded}}}
	if a, b := standing(r, oracle.TolerationUpdate).Status, standing(r, oracle.TimeAdded).Status; a != report.BrokenWaived || b != report.Broken {
		t.Errorf("the waived one is %q and the other %q", a, b)
	}
}

func TestEachRequirementNamesItsComponent(t *testing.T) {
	run := reporttest.Run("core")
	c := &run.Info.Components
	c.TaintEviction, c.Admission, c.DaemonSet, c.NodeLifecycle = "./mine", "admission", "daemons", "lifecycle"
	r := report.New(run, nil)
	for id, want := range map[oracle.Requirement]string{
		oracle.Untolerated: "./mine", oracle.Retry: "./mine", oracle.DefaultTolerations: "admission",
		oracle.DaemonSetTolerations: "daemons", oracle.NodeFailure: "lifecycle", oracle.ShutdownLoop: "nobody",
	} {
		if got := standing(r, id).AnsweredBy(); got != want {
			t.Errorf("%s is answered by %q, want %q", id, got, want)
		}
	}
}

func TestRejudgeLeavesTheOriginal(t *testing.T) {
	core := judged("core", stale, skipped)
	strict := core.Rejudge("strict", judge.Waivers{})
	if core.Scenarios[0].Verdict != judge.Waived || strict.Scenarios[0].Verdict != judge.Fail || strict.Scenarios[1].Reason != "no restarts" {
		t.Errorf("core: %+v, strict: %+v", core.Totals(), strict.Totals())
	}
}

func TestSentence(t *testing.T) {
	for want, f := range map[string]judge.Finding{
		"db was evicted at 2s":     {Pod: "db", Kind: judge.Early, Message: "evicted at 2s"},
		"db was not evicted by 9s": {Pod: "db", Kind: judge.Late, Message: "not evicted by 9s"},
		"db: lacks a condition":    {Pod: "db", Message: "lacks a condition"},
		"node a: no taint":         {Message: "node a: no taint"},
	} {
		if got := report.Sentence(f); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestText(t *testing.T) {
	r := reporttest.EveryVerdict()
	r.Scenarios[1].Loops = []judge.Loop{{Workload: "web", Pods: 198, PerSecond: 9.9}}
	text := written(t, asText(r, report.TextOptions{}))
	for _, want := range []string{
		"WAIVED  stale  [toleration-update]\n      nginx was evicted at 21.2s, due at 11s",
		"      web went through 198 pods, 9.9 a second\n",
		"FAIL  early  [toleration-seconds]\n      nginx was evicted at 2.5s",
		"INCONCLUSIVE  doubted\n      the watch broke\n",
		"SKIPPED  restart\n      the subject cannot be restarted\n",
		"toleration-update     extended  broken but waived  1 of 2     kubernetes\n",
		" other requirements not tested.\n",
		report.ExtendedNote,
		"Kubernetes v1.34.3 on envtest; subject kubernetes; profile core; slack 1.5s\n",
		"Reproduce with: evictcheck run --profile core\n",
		"5 scenarios in 31s: 1 passed, 1 waived, 1 failed, 1 inconclusive, 1 skipped\n",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
	if strings.Contains(text, "on-time") || !strings.Contains(written(t, asText(r, report.TextOptions{Verbose: true})), "PASS  on-time") {
		t.Error("a pass should show in the verbose report alone")
	}

	colored := written(t, asText(r, report.TextOptions{Color: true}))
	stripped := strings.NewReplacer("\x1b[0m", "", "\x1b[1m", "", "\x1b[2m", "", "\x1b[31m", "", "\x1b[32m", "", "\x1b[33m", "").Replace(colored)
	if colored == text || stripped != text {
		t.Errorf("colour should add codes and change nothing else:\n%s", colored)
	}
}

func TestPolicyNamesAdjustments(t *testing.T) {
	run := reporttest.Run("core")
	run.Waivers, _ = judge.NewWaivers("core", nil, []oracle.Requirement{oracle.Retry})
	got := report.New(run, nil).Policy() + "; " + report.New(reporttest.Run("strict", oracle.Overflow), nil).Policy()
	if want := "core, requiring retry; strict, waiving overflow"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTextGivesASharedReasonOnce(t *testing.T) {
	r := judged("core", doubted, reporttest.Doubted("b", "a step ran late"), reporttest.Doubted("c", "the watch broke"))
	want := "INCONCLUSIVE  a, c\n      the watch broke\nINCONCLUSIVE  b\n      a step ran late\n\n"
	if text := written(t, asText(r, report.TextOptions{})); !strings.HasPrefix(text, want) {
		t.Errorf("got:\n%s", text)
	}
}

func TestAWaivedCoreRequirementIsSaidPlainly(t *testing.T) {
	const want = "Core was not kept: a waiver let toleration-seconds be broken."
	r := reporttest.EveryVerdict()
	if text := written(t, asText(r, report.TextOptions{})); strings.Contains(text, "Core was not kept") {
		t.Errorf("with no such waiver:\n%s", text)
	}
	waivers, _ := judge.NewWaivers(oracle.ProfileCore, []oracle.Requirement{oracle.TolerationSeconds}, nil)
	r = r.Rejudge(oracle.ProfileCore, waivers)
	text, page := written(t, asText(r, report.TextOptions{})), written(t, r.WriteHTML)
	if r.Totals().Fail != 0 || !strings.Contains(text, want) || !strings.Contains(page, want) || !strings.Contains(text, "WAIVED  early") {
		t.Errorf("got\n%s", text)
	}
}
