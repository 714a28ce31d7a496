package report

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evictcheck/evictcheck/internal/judge"
)

// eachReleased opens the reports of the whole catalog that release 7477b73 wrote.
// Never write them again: users have files like them.
func eachReleased(t *testing.T, test func(t *testing.T, stored []byte, opened *Report)) {
	for _, name := range []string{"kubernetes.json.gz", "reference.json.gz"} {
		t.Run(name, func(t *testing.T) {
			stored, opened := openPacked(t, filepath.Join("testdata", "7477b73", name))
			if len(opened.Scenarios) != 79 {
				t.Fatalf("read %d scenarios of 79", len(opened.Scenarios))
			}
			test(t, stored, opened)
		})
	}
}

func openPacked(t *testing.T, path string) (stored []byte, opened *Report) {
	t.Helper()
	packed, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	stored, err = io.ReadAll(unpacked)
	if err != nil {
		t.Fatal(err)
	}
	opened, err = Read(path, bytes.NewReader(stored))
	if err != nil {
		t.Fatal(err)
	}
	return stored, opened
}

func TestReleasedReportsOpenWhole(t *testing.T) {
	eachReleased(t, func(t *testing.T, stored []byte, opened *Report) {
		var written bytes.Buffer
		if err := opened.WriteJSON(&written); err != nil {
			t.Fatal(err)
		}
		before, after := decodeExact(t, stored), decodeExact(t, written.Bytes())
		// These two are worked out again, from today's requirements.
		delete(before, "requirements")
		delete(before, "note")
		if lost := firstLost("", before, after); lost != "" {
			t.Error(lost)
		}
	})
}

// decodeExact keeps every digit of a number.
func decodeExact(t *testing.T, data []byte) (document map[string]any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&document); err != nil {
		t.Fatal(err)
	}
	return document
}

// firstLost names a value of before that after lacks or has changed. Added fields are no loss.
func firstLost(path string, before, after any) string {
	switch before := before.(type) {
	case map[string]any:
		after, _ := after.(map[string]any)
		for key, value := range before {
			if _, kept := after[key]; !kept {
				return path + "." + key + " is gone"
			}
			if lost := firstLost(path+"."+key, value, after[key]); lost != "" {
				return lost
			}
		}
	case []any:
		after, _ := after.([]any)
		if len(after) != len(before) {
			return fmt.Sprintf("%s had %d items, and has %d", path, len(before), len(after))
		}
		for i := range before {
			if lost := firstLost(fmt.Sprintf("%s[%d]", path, i), before[i], after[i]); lost != "" {
				return lost
			}
		}
	default:
		if before != after {
			return fmt.Sprintf("%s was %v, and is %v", path, before, after)
		}
	}
	return ""
}

func TestReleasedReportsGetTheSameVerdicts(t *testing.T) {
	// The rule has come to allow what Kubernetes did in these.
	nowPass := []string{"time-added-long-ago", "time-added-past", "toleration-made-finite"}
	blame := func(r *Report, passes []string) (lines []string) {
		for _, s := range r.Scenarios {
			if slices.Contains(passes, s.Name) {
				s.Verdict, s.Findings = judge.Pass, nil
			}
			lines = append(lines, fmt.Sprintf("%s: %s", s.Name, s.Verdict))
			for _, f := range s.Findings {
				lines = append(lines, fmt.Sprintf("%s: pod %q, %s of %v, waived %t", s.Name, f.Pod, f.Requirement, f.Requirements, f.Waived))
			}
		}
		return lines
	}
	eachReleased(t, func(t *testing.T, _ []byte, opened *Report) {
		if diff := cmp.Diff(blame(opened, nowPass), blame(opened.Rejudge(opened.Profile, opened.Waivers()), nil)); diff != "" {
			t.Errorf("(-stored +judged again):\n%s", diff)
		}
	})
}
