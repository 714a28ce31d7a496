package report

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// golden is part of a run on Kubernetes 1.37.2, in the first stored format.
// Never write it again: users have files like it.
const golden = "testdata/v1.json"

var update = flag.Bool("update", false, "draw docs/timeline.svg again")

func readGolden(t *testing.T) *Report {
	t.Helper()
	saved, err := ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	return saved
}

func TestFirstFormatGetsTheSameVerdicts(t *testing.T) {
	got := map[string]string{}
	for _, s := range readGolden(t).Rejudge(oracle.ProfileStrict, judge.Waivers{}).Scenarios {
		got[s.Name] = string(s.Verdict) + " " + join(s.Broke())
	}
	want := map[string]string{
		"toleration-shortened":   "fail toleration-update",
		"restart-keeps-deadline": "fail time-added",
		"delete-refused":         "fail retry",
		"shutdown-daemonset":     "fail shutdown-loop",
		"node-recovers":          "pass ",
		"restart-misses-taint":   "skipped ",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// A renamed field would be dropped without an error, and the history judged without it.
func TestFirstFormatLosesNoField(t *testing.T) {
	data, err := os.ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&document{Report: &Report{}}); err != nil {
		t.Error(err)
	}
}

// judgedGolden is what every command draws: a saved report is always judged again.
func judgedGolden(t *testing.T) *Report {
	t.Helper()
	saved := readGolden(t)
	return saved.Rejudge(saved.Profile, saved.Waivers())
}

func TestPictureInTheDocsIsCurrent(t *testing.T) {
	const path = "../../docs/timeline.svg"
	scenarios := judgedGolden(t).Scenarios
	shortened := scenarios[slices.IndexFunc(scenarios, func(s Result) bool { return s.Name == "toleration-shortened" })]
	var want bytes.Buffer
	if err := Templates().ExecuteTemplate(&want, "picture", newTimeline(shortened)); err != nil {
		t.Fatal(err)
	}
	if *update {
		if err := os.WriteFile(path, want.Bytes(), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want.Bytes()) {
		t.Errorf("%s is out of date (%v); run go test ./internal/report -run Picture -update", path, err)
	}
}

func TestTimelineLanes(t *testing.T) {
	got := map[string][]string{}
	for _, s := range judgedGolden(t).Scenarios {
		if s.Name != "restart-keeps-deadline" && s.Name != "delete-refused" {
			continue
		}
		for _, l := range newTimeline(s).Lanes {
			line := l.Name.Text + ":"
			for _, b := range l.Bars {
				line += " " + b.Kind
			}
			if l.Wrong {
				line += ", wrong: " + l.Outcome
			}
			got[s.Name] = append(got[s.Name], line)
		}
	}
	want := map[string][]string{
		"restart-keeps-deadline": {"taint: taint", "subject: trouble trouble", "pod web: window life, wrong: evicted at 28.4s"},
		"delete-refused":         {"taint: taint", "API server: trouble", "pod web: window life, wrong: kept"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
