package judge_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// recording is a history from a real run, and says which.
type recording struct {
	Source  string        `json:"source"`
	History judge.History `json:"history"`
}

func recorded(t *testing.T, requirement oracle.Requirement, kind string) judge.History {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", string(requirement)+"."+kind+".json"))
	if err != nil {
		t.Fatal(err)
	}
	var r recording
	if err := json.Unmarshal(data, &r); err != nil {
		t.Fatal(err)
	}
	t.Log(r.Source)
	return r.History
}

func TestRecordedHistories(t *testing.T) {
	for _, requirement := range oracle.Requirements() {
		t.Run(string(requirement)+"/legal", func(t *testing.T) {
			result := judge.Judge(recorded(t, requirement, "legal"), judge.Waivers{})
			if result.Verdict != judge.Pass || !slices.Contains(result.Exercised, requirement) {
				t.Errorf("got %s, exercising %v: %s %+v", result.Verdict, result.Exercised, result.Reason, result.Findings)
			}
		})
		t.Run(string(requirement)+"/illegal", func(t *testing.T) {
			history := recorded(t, requirement, "illegal")
			result := judge.Judge(history, judge.Waivers{})
			if result.Verdict != judge.Fail || slices.ContainsFunc(result.Findings, func(f judge.Finding) bool { return f.Requirement != requirement }) {
				t.Fatalf("got %s: %s %+v", result.Verdict, result.Reason, result.Findings)
			}

			// Its own waiver allows it, and all the others together do not.
			allOthers, err := judge.NewWaivers(oracle.ProfileCore, nil, []oracle.Requirement{requirement})
			if got := judge.Judge(history, allOthers).Verdict; err != nil || got != judge.Fail {
				t.Errorf("with every other requirement waived: %s, %v", got, err)
			}
			if requirement.Extended() {
				own, err := judge.NewWaivers(oracle.ProfileStrict, []oracle.Requirement{requirement}, nil)
				if got := judge.Judge(history, own).Verdict; err != nil || got != judge.Waived {
					t.Errorf("with it waived: %s, %v", got, err)
				}
			}
		})
	}
}
