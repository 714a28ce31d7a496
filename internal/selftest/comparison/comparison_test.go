package comparison

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"testing"

	"k8s.io/klog/v2"

	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

func TestMain(m *testing.M) {
	klog.SetLogger(klog.Logger{}) // A killed evictor complains about Events that it can no longer send.
	os.Exit(m.Run())
}

func setting(t *testing.T, name, otherwise string) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(name), otherwise))
	if err != nil || n < 0 {
		t.Fatalf("%s is %q; it must be a whole number", name, os.Getenv(name))
	}
	return n
}

func TestEveryDifferenceHasAName(t *testing.T) {
	const batchSize, shown = 250, 20
	seed, total := setting(t, "EVICTCHECK_SEED", "1"), setting(t, "EVICTCHECK_SCENARIOS", "500")
	options := generate.Options{Failures: true, Restarts: true, Rough: true, Shapes: true}
	counts := map[Name]int{}
	for first := 0; first < total; first += batchSize {
		pairs, err := Compare(t, Reference, generate.Batch(options, uint64(seed), first, min(batchSize, total-first)))
		if err != nil {
			t.Error(err)
		}
		for _, pair := range pairs {
			if counts[pair.Name]++; pair.Name == "" && counts[""] <= shown {
				text, _ := scenario.Marshal(pair.Scenario) // It was played, so it is valid.
				t.Errorf("no requirement calls for this: %s\n%s", pair, text)
			}
		}
	}
	table := fmt.Sprintf("pods in %d scenarios of seed %d:", total, seed)
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		table += fmt.Sprintf("\n%8d  %s", counts[name], cmp.Or(name, "without a name"))
	}
	t.Log(table)
}
