package comparison

import (
	"os"
	"testing"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

func TestDifferenceIsNamedAfterItsCause(t *testing.T) {
	want := map[string]Name{
		"stamp-given-up-before-a-restart":    "time-added",
		"limited-after-an-unseen-removal":    "stale-view: Kubernetes missed a removal behind a held watch",
		"replaced-by-a-taint-that-came-back": "taint-change: Kubernetes counted from a taint that had gone",
	}
	file, err := os.Open("testdata/hard-to-name.yaml")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	scenarios, err := scenario.Read(file.Name(), file)
	if err != nil {
		t.Fatal(err)
	}
	pairs, err := Compare(t, Reference, scenarios)
	if err != nil || len(pairs) != len(want) {
		t.Fatalf("got %d pods, want %d: %v", len(pairs), len(want), err)
	}
	for _, pair := range pairs {
		if pair.Name != want[pair.Scenario.Name] {
			t.Errorf("named %q, want %q: %s", pair.Name, want[pair.Scenario.Name], pair)
		}
	}
}
