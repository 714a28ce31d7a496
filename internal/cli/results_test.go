package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/report/reporttest"
)

func TestARunThatCannotStartLeavesNoOldReport(t *testing.T) {
	ambientCluster(t)
	green := report.New(reporttest.Run("core"), []report.Entry{reporttest.OnTime("on-time")})
	for line, want := range map[string]string{
		"run --report-dir out":                       "notes",
		"run --report-dir out --context prod":        "notes",
		"run --report-dir out absent.yaml":           "notes",
		"run --report-dir out --baseline=":           "notes",
		"run --report-dir out --typo":                "notes",
		"judge absent.json --report-dir out":         "notes",
		"run --report-dir out --baseline out":        "notes report.json",
		"run --report-dir out --typo --baseline out": "notes report.json",
		"judge out --report-dir out --waive typo":    "notes report.json",

		"run --report-dir out --context prod --dry-run": "junit.xml notes report.html report.json",
	} {
		t.Chdir(t.TempDir())
		if err := green.WriteDir("out"); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile("out/notes", nil, 0o600); err != nil {
			t.Fatal(err)
		}
		status, _, diagnostics := call(t, "", strings.Fields(line)...)
		left, _ := filepath.Glob("out/*")
		if got := strings.ReplaceAll(strings.Join(left, " "), "out/", ""); status == exitOK || got != want {
			t.Errorf("%s: status %d, and it left %s\n%s", line, status, got, diagnostics)
		}
	}
}

func TestAnUnwritableReportFolderIsFoundBeforeTheRun(t *testing.T) {
	requests := ambientCluster(t)
	for _, line := range []string{"run --context prod", "matrix"} {
		status, _, diagnostics := call(t, "", append(strings.Fields(line), "--report-dir", filepath.Join(os.DevNull, "out"))...)
		if status != exitBadInput || !strings.Contains(diagnostics, "--report-dir: cannot write") || requests.Load() > 0 {
			t.Errorf("%s: status %d after %d requests: %s", line, status, requests.Load(), diagnostics)
		}
	}
}
