package report_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/report/reporttest"
)

func TestThePageLeadsWithItsSubjectAndItsFailures(t *testing.T) {
	run := reporttest.Run("core")
	run.Info.Components.TaintEviction = "./ctl"
	page := written(t, report.New(run, []report.Entry{reporttest.OnTime("on-time"), reporttest.Early("early")}).WriteHTML)
	for _, want := range []string{"<title>evictcheck: ./ctl", "<h1>Taint eviction: ./ctl", "✗ fail</span> early", "<table>", "broken in 1 of ", "✓ pass</span> on-time"} {
		_, rest, found := strings.Cut(page, want)
		if !found {
			t.Errorf("%q is missing, or out of order", want)
			continue
		}
		page = rest
	}
}

func TestEveryMarkIsInTheLegend(t *testing.T) {
	var legend strings.Builder
	if err := report.Templates().ExecuteTemplate(&legend, "legend", nil); err != nil {
		t.Fatal(err)
	}
	css, err := os.ReadFile("page/timeline.css")
	if err != nil {
		t.Fatal(err)
	}
	notMarks := regexp.MustCompile(`^(timeline|caption|tick|name|backdrop|grid|outcome)$`)
	for _, class := range regexp.MustCompile(`\.([a-z]+)`).FindAllStringSubmatch(string(css), -1) {
		if !notMarks.MatchString(class[1]) && !strings.Contains(legend.String(), `class="`+class[1]+`"`) {
			t.Errorf("the legend lacks %s", class[1])
		}
	}
}

func TestTheSubjectsLogIsKeptOnlyWhileAScenarioFails(t *testing.T) {
	dir, failed := t.TempDir(), reporttest.Early("early")
	failed.Log = "   2.50s  evicting <nginx>\x1b[2J\n"
	if err := report.New(reporttest.Run("core"), []report.Entry{failed}).WriteDir(dir); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		report.LogFile: "=== early\n   2.50s  evicting <nginx>\\x1b[2J\n", report.HTMLFile: "evicting &lt;nginx&gt;", report.JSONFile: `"log": `,
	} {
		if got, err := os.ReadFile(filepath.Join(dir, name)); !strings.Contains(string(got), want) {
			t.Errorf("%s lacks %q (%v)", name, want, err)
		}
	}
	if err := report.New(reporttest.Run("core"), []report.Entry{reporttest.OnTime("early")}).WriteDir(dir); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Join(dir, report.LogFile)); err == nil {
		t.Error("an earlier run's log was left")
	}
}
