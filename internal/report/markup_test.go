package report_test

import (
	"encoding/xml"
	"errors"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/report/reporttest"
	"github.com/evictcheck/evictcheck/internal/text/plain"
)

func checkPrintable(t *testing.T, format, out string) {
	t.Helper()
	i := strings.IndexFunc(out, func(r rune) bool { return r != '\n' && r != '\t' && plain.Unsafe(r) })
	if i >= 0 {
		t.Errorf("%s holds a control character: %q", format, out[max(i-40, 0):i+1])
	}
	if !utf8.ValidString(out) {
		t.Errorf("%s is not UTF-8", format)
	}
}

func TestMarkupStaysText(t *testing.T) {
	r := reporttest.WithMarkup()
	r.Compare(reporttest.Markup, judged("core", reporttest.OnTime("gone "+reporttest.Markup)))
	for name, write := range formats(r) {
		out := written(t, write)
		checkPrintable(t, name, out)
		if name == "text" {
			if !strings.Contains(out, "\n      "+plain.Text(reporttest.Markup)+"\n") {
				t.Errorf("the description is not shown:\n%s", out)
			}
			continue
		}
		for _, live := range []string{"<script", "<img", "<!--", `href="javascript`} {
			if strings.Contains(out, live) {
				t.Errorf("%s holds %s", name, live)
			}
		}
	}
	failure := readJUnit(t, r.WriteJUnit).Cases[0].Failure
	if !strings.HasPrefix(failure.Text, plain.Text(reporttest.Markup)+"\n") {
		t.Errorf("JUnit changed the description: %q", failure.Text)
	}
}

type problem struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr"`
	Text    string `xml:",chardata"`
}

type suite struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
	Cases    []struct {
		Failure *problem `xml:"failure"`
		Error   *problem `xml:"error"`
		Skipped *problem `xml:"skipped"`
	} `xml:"testcase"`
}

func readJUnit(t *testing.T, write func(io.Writer) error) suite {
	t.Helper()
	var file struct {
		Suite suite `xml:"testsuite"`
	}
	if err := xml.Unmarshal([]byte(written(t, write)), &file); err != nil {
		t.Fatal(err)
	}
	return file.Suite
}

func TestJUnitVerdicts(t *testing.T) {
	s := readJUnit(t, reporttest.EveryVerdict().WriteJUnit)
	if s.Tests != 5 || s.Failures != 1 || s.Errors != 1 || s.Skipped != 1 {
		t.Fatalf("counts: %+v", s)
	}
	got := []string{s.Cases[2].Failure.Type, s.Cases[3].Error.Message, s.Cases[4].Skipped.Message}
	if diff := cmp.Diff([]string{"toleration-seconds", "the watch broke", "the subject cannot be restarted"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestJUnitOfNothingIsNoSuccess(t *testing.T) {
	broken := func(w io.Writer) error {
		return report.WriteJUnitError(w, reporttest.Run("core"), errors.New("no cluster"))
	}
	for _, write := range []func(io.Writer) error{judged("core", skipped).WriteJUnit, judged("core").WriteJUnit, broken} {
		if s := readJUnit(t, write); s.Errors != 1 {
			t.Errorf("no error in %+v", s)
		}
	}
}

// The outline below validates against Ant's JUnit.xsd, which fixes
// the order of elements and the attributes of each.
func TestJUnitOutline(t *testing.T) {
	var outline []string
	seen := map[string]bool{}
	decoder := xml.NewDecoder(strings.NewReader(written(t, reporttest.EveryVerdict().WriteJUnit)))
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		if start, ok := token.(xml.StartElement); ok {
			line := start.Name.Local
			for _, attribute := range start.Attr {
				line += " " + attribute.Name.Local
			}
			if !seen[line] {
				seen[line], outline = true, append(outline, line)
			}
		}
	}
	want := []string{
		"testsuites", "testsuite name package id tests failures errors skipped time timestamp hostname",
		"properties", "property name value",
		"testcase name classname time", "failure message type", "error message type", "skipped message",
		"system-out", "system-err",
	}
	if diff := cmp.Diff(want, outline); diff != "" {
		t.Error(diff)
	}
}

func TestJUnitAgreesWithTheExitStatusUnderABaseline(t *testing.T) {
	kinds := map[string]report.Entry{
		"pass": reporttest.OnTime("a"), "waived": reporttest.Stale("a"), "fail": reporttest.Early("a"),
		"inconclusive": reporttest.Doubted("a", "the watch broke"), "skipped": reporttest.Skipped("a", "it cannot"),
	}
	for was, old := range kinds {
		for now, entry := range kinds {
			for _, others := range [][]report.Entry{nil, {reporttest.OnTime("b")}} {
				r := judged("core", append(others, entry)...)
				r.Compare("old", judged("core", append(others, old)...))
				status := report.ExitOK
				if s := readJUnit(t, r.WriteJUnit); s.Failures > 0 {
					status = report.ExitFailed
				} else if s.Errors > 0 {
					status = report.ExitUnjudged
				}
				if status != r.ExitStatus() {
					t.Errorf("%s, then %s, with %d others: JUnit says %d, and the exit status %d", was, now, len(others), status, r.ExitStatus())
				}
			}
		}
	}
}

func TestJUnitSaysThatCoreWasNotKept(t *testing.T) {
	r := report.New(reporttest.Run("core", "toleration-seconds"), []report.Entry{reporttest.Early("early")})
	s := readJUnit(t, r.WriteJUnit)
	if last := s.Cases[len(s.Cases)-1]; s.Failures > 0 || last.Skipped == nil || !strings.HasPrefix(last.Skipped.Message, "Core was not kept") {
		t.Errorf("got %+v", s)
	}
}
