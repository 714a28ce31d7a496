package oracle_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// recording is a history from a real run, and says which.
type recording struct {
	Source  string         `json:"source"`
	History oracle.History `json:"history"`
}

func recorded(t *testing.T, requirement oracle.Requirement, kind string) oracle.History {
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
			result := oracle.Judge(recorded(t, requirement, "legal"), oracle.Waivers{})
			if result.Verdict != oracle.Pass || !slices.Contains(result.Exercised, requirement) {
				t.Errorf("got %s, exercising %v: %s %+v", result.Verdict, result.Exercised, result.Reason, result.Findings)
			}
		})
		t.Run(string(requirement)+"/illegal", func(t *testing.T) {
			history := recorded(t, requirement, "illegal")
			result := oracle.Judge(history, oracle.Waivers{})
			if result.Verdict != oracle.Fail || slices.ContainsFunc(result.Findings, func(f oracle.Finding) bool { return f.Requirement != requirement }) {
				t.Fatalf("got %s: %s %+v", result.Verdict, result.Reason, result.Findings)
			}

			// Its own waiver allows it, and all the others together do not.
			allOthers, err := oracle.NewWaivers(oracle.ProfileCore, nil, []oracle.Requirement{requirement})
			if got := oracle.Judge(history, allOthers).Verdict; err != nil || got != oracle.Fail {
				t.Errorf("with every other requirement waived: %s, %v", got, err)
			}
			if requirement.Extended() {
				own, err := oracle.NewWaivers(oracle.ProfileStrict, []oracle.Requirement{requirement}, nil)
				if got := oracle.Judge(history, own).Verdict; err != nil || got != oracle.Waived {
					t.Errorf("with it waived: %s, %v", got, err)
				}
			}
		})
	}
}
