package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/report/reporttest"
)

// TestCommandsOnSavedReports covers judge, and matrix as far as it starts no control plane.
func TestCommandsOnSavedReports(t *testing.T) {
	t.Chdir(t.TempDir())
	save := func(dir, profile, subject string, entry report.Entry) {
		run := reporttest.Run(profile)
		run.Info.Components.TaintEviction = subject
		if err := report.New(run, []report.Entry{entry}).WriteDir(dir); err != nil {
			t.Fatal(err)
		}
	}
	save("core", "core", "kubernetes", reporttest.Stale("a"))
	save("strict", "strict", "kubernetes", reporttest.Stale("a"))
	save("good", "core", "reference", reporttest.OnTime("a"))
	save("bad", "core", "reference", reporttest.Stale("a"))
	stdin, err := os.ReadFile("core/report.json")
	if err != nil {
		t.Fatal(err)
	}

	for _, c := range []struct {
		line     string
		status   int
		out, err string
	}{
		{"judge core", 0, "WAIVED  a", ""},
		{"judge -", 0, "WAIVED  a", ""},
		{"judge strict/report.json", 1, "FAIL  a", ""},
		{"judge core --profile strict", 1, "FAIL  a", ""},
		{"judge strict --profile core -o json", 0, `"verdict": "waived"`, ""},
		{"judge core --require toleration-update", 1, "profile core, requiring toleration-update;", ""},
		{"judge strict --waive toleration-update", 0, "profile strict, waiving toleration-update;", ""},
		{"judge strict --baseline core", 0, "0 worse", ""},
		{"judge strict --baseline good", 1, "WORSE  a", ""},
		{"judge core --report-dir core/junit.xml/below", 3, "WAIVED  a", "cannot write reports"},
		{"judge core --waive untolerated", 0, "profile core, waiving untolerated;", ""},
		{"judge core --baseline absent", 2, "", "absent"},
		{"judge core/junit.xml", 2, "", "core/junit.xml:1:1: not a JSON report"},
		{"judge", 2, "", "arg"},

		{"matrix strict good", 0, "broken but waived  kept", ""},
		{"matrix core good --profile strict -o markdown", 1, "| **broken** | kept |", ""},
		{"matrix core bad -o html", 1, "<th>reference</th>", ""},
		{"matrix core good --report-dir table", 0, "REQUIREMENT", ""},
		{"matrix core good --report-dir core/junit.xml", 3, "REQUIREMENT", "cannot write reports"},
		{"matrix core 1.34.3", 2, "", "give versions or reports"},
		{"matrix core --focus a", 2, "", "--focus is for runs"},
		{"matrix 1.34", 2, "", "all three numbers"},
		{"matrix 1.34.3 v1.34.3", 2, "", "named twice"},
		{"matrix --parallel 0", 2, "", "at least 1"},
	} {
		var out, errs strings.Builder
		status := execute(t.Context(), strings.Fields(c.line), Streams{In: strings.NewReader(string(stdin)), Out: &out, Err: &errs})
		if status != c.status || !strings.Contains(out.String(), c.out) || !strings.Contains(errs.String(), c.err) {
			t.Errorf("%s: exit %d, want %d with %q and %q:\n%s%s", c.line, status, c.status, c.out, c.err, &out, &errs)
		}
	}
	if files, _ := filepath.Glob("table/*"); strings.Join(files, " ") != "table/matrix.html table/matrix.md" {
		t.Errorf("--report-dir wrote %v", files)
	}
}

func TestMatrixRunsAReleaseBesideTheReference(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a control plane")
	}
	t.Chdir(t.TempDir())
	const huge = `apiVersion: evictcheck/v1
name: huge
steps:
  - {at: 0s, createPod: {name: db, tolerations: [{key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 18446744074}]}}
  - {at: 1s, taint: {key: drain, effect: NoExecute}}
until: 6s
`
	var out, errs strings.Builder
	status := execute(t.Context(), strings.Fields("matrix --scenarios - --report-dir out "+os.Getenv("K8S_VERSION")), Streams{In: strings.NewReader(huge), Out: &out, Err: &errs})
	if status != 0 || !strings.Contains(out.String(), "overflow               extended  broken but waived  kept\n") || !strings.Contains(errs.String(), "reference: [1/1] pass huge") {
		t.Fatalf("exit %d:\n%s%s", status, &errs, &out)
	}
	saved, err := report.ReadFile("out/reference")
	if err != nil || saved.Profile != "strict" || !strings.HasSuffix(saved.Command, "--profile strict --controller reference") {
		t.Errorf("the reference's report: %+v, %v", saved, err)
	}
}
