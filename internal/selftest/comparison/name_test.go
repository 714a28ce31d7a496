package comparison

import (
	"maps"
	"os"
	"testing"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

func TestDifferenceIsNamedAfterItsCause(t *testing.T) {
	want := map[string]Name{
		"stamp-given-up-before-a-restart":    "time-added",
		"limited-after-an-unseen-removal":    "stale-view: Kubernetes missed a removal behind a held watch",
		"replaced-by-a-taint-that-came-back": "taint-change",
		"tainted-between-two-gaps":           "resync: each caught up in its own time",
		"namesake-amid-refused-deletes":      "replaced-timer",
		"handed-over-to-an-edited-taint":     "taint-change: the deadline from before the change was also allowed",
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
	// Kubernetes loses the namesake's timer only about every other time.
	got := map[string]Name{}
	for round := 0; round < 50 && len(got) < len(want); round++ {
		pairs, err := Compare(t, Reference, scenarios)
		if err != nil {
			t.Fatal(err)
		}
		for _, pair := range pairs {
			if pair.Name != Same {
				got[pair.Scenario.Name] = pair.Name
			}
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("the names are %q, want %q", got, want)
	}
}
