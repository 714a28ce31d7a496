package report_test

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/report/reporttest"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

func TestJSONHasThePromisedFields(t *testing.T) {
	type finding struct {
		Requirement  string
		Requirements []string
		Pod          string
		Waived       bool
	}
	type pod struct {
		Name      string
		EvictedAt *float64
	}
	type result struct {
		Name, Verdict string
		Pods          []pod
		Findings      []finding
	}
	type document struct {
		APIVersion, KubernetesVersion, Profile string
		Scenarios                              []result
	}
	var got document
	if err := json.Unmarshal([]byte(written(t, judged("strict", stale, skipped).WriteJSON)), &got); err != nil {
		t.Fatal(err)
	}
	want := document{"evictcheck/v1", "v1.34.3", "strict", []result{
		{"a", "fail", []pod{{"nginx", new(21.21)}}, []finding{{"toleration-update", []string{"toleration-update"}, "nginx", false}}},
		{"a", "skipped", []pod{}, []finding{}},
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestJSONRoundTrips(t *testing.T) {
	for _, r := range []*report.Report{reporttest.EveryVerdict(), reporttest.WithMarkup(), judged("core")} {
		first := written(t, r.WriteJSON)
		again, err := report.Read("r.json", strings.NewReader(first))
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(first, written(t, again.WriteJSON)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestReadTakesWhatPowerShellSaves(t *testing.T) {
	saved, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(written(t, judged("core", stale).WriteJSON))
	if r, err := report.Read("r.json", strings.NewReader(saved)); err != nil || r.Totals().Waived != 1 {
		t.Errorf("got %v", err)
	}
}

func TestReadRefuses(t *testing.T) {
	good := written(t, judged("core", stale).WriteJSON)
	edit := func(old, new string) string { return strings.ReplaceAll(good, old, new) }
	for input, want := range map[string]string{
		" \n":                              "r.json: the file is empty",
		"apiVersion: evictcheck/v1":        "r.json:1:1: not a JSON report",
		"{\n  \"kind\": }":                 "r.json:2:11: not a JSON report",
		good[:len(good)/2]:                 "unexpected end",
		good + "{}":                        "after top-level value",
		"[]":                               "not an evictcheck report",
		`{"apiVersion":"evictcheck/v1"}`:   "not an evictcheck report",
		edit("evictcheck/v1", "other/v2"):  `apiVersion is "other/v2"`,
		edit(`"took": 31`, `"took": "x"`):  "took cannot be this string",
		edit(`"core"`, `"lax"`):            `unknown profile "lax"`,
		edit(`"retry"`, `"retries"`):       `unknown requirement "retries"`,
		edit(`: "waived"`, `: "fine"`):     `scenario 1 ("a"): unknown verdict "fine"`,
		edit(`"history"`, `"story"`):       "there is no history",
		edit(`"versions"`, `"variations"`): `pod "nginx" has no versions`,
	} {
		if _, err := report.Read("r.json", strings.NewReader(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestReadStopsAtTheSizeLimit(t *testing.T) {
	if _, err := report.Read("r.json", endless{}); err == nil || !strings.Contains(err.Error(), "at most 128 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestWriteDir(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "reports")
	if err := judged("core", early).WriteDir(dir); err != nil {
		t.Fatal(err)
	}
	// A directory in one file's place makes that write fail, also for root.
	blocked := filepath.Join(dir, report.JUnitFile)
	if err := os.Remove(blocked); err != nil {
		t.Fatal(err)
	}
	if err := os.Mkdir(blocked, 0o777); err != nil {
		t.Fatal(err)
	}
	if err := judged("core", onTime).WriteDir(dir); err == nil || !strings.Contains(err.Error(), "cannot write "+blocked) {
		t.Errorf("got %v", err)
	}
	if saved, err := report.ReadFile(dir); err != nil || saved.Totals().Pass != 1 {
		t.Errorf("the other files should have been replaced: %v", err)
	}
	if files, _ := os.ReadDir(dir); len(files) != 3 {
		t.Errorf("left behind: %v", files)
	}
}

func TestFailedWriteKeepsTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report")
	if err := os.WriteFile(path, []byte("old"), 0o666); err != nil {
		t.Fatal(err)
	}
	err := report.WriteFile(path, func(w io.Writer) error {
		_, _ = io.WriteString(w, "half")
		return io.ErrUnexpectedEOF
	})
	if content, _ := os.ReadFile(path); err == nil || string(content) != "old" {
		t.Errorf("error %v, content %q", err, content)
	}
}

func FuzzRead(f *testing.F) {
	for _, r := range []*report.Report{judged("core", stale), judged("strict", skipped), reporttest.WithMarkup()} {
		var compact bytes.Buffer
		if err := json.Compact(&compact, []byte(written(f, r.WriteJSON))); err != nil {
			f.Fatal(err)
		}
		f.Add(compact.Bytes())
	}
	f.Fuzz(checkReadable)
}

// Whatever Read accepts can be shown, judged again and saved again.
func checkReadable(t *testing.T, data []byte) {
	saved, err := report.Read("r.json", bytes.NewReader(data))
	if err != nil {
		return
	}
	again := saved.Rejudge(oracle.ProfileStrict, judge.Waivers{})
	again.Compare("old", saved)
	for _, r := range []*report.Report{saved, again} {
		for name, write := range formats(r) {
			checkPrintable(t, name, written(t, write))
		}
	}
	if _, err := report.Read("again.json", strings.NewReader(written(t, again.WriteJSON))); err != nil {
		t.Error(err)
	}
}
