package comparison

import (
	"slices"
	"testing"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/selftest/mutants"
)

// choices are the catalog's scenarios in which a choice that the rule allows would do harm.
func choices(t *testing.T) []scenario.Scenario {
	names := []string{"flapping-between-failures", "limit-before-a-catch-all", "time-added-refreshed", "time-added-stale", "toleration-made-finite", "taint-value-changed"}
	all, err := catalog.Whole()
	if all = slices.DeleteFunc(all, func(s scenario.Scenario) bool { return !slices.Contains(names, s.Name) }); err != nil || len(all) != len(names) {
		t.Fatalf("found %d of %q: %v", len(all), names, err)
	}
	return all
}

func TestTheReferenceChoosesAsKubernetesDoes(t *testing.T) {
	pairs, err := Compare(t, Reference, choices(t))
	if err != nil {
		t.Fatal(err)
	}
	for _, pair := range pairs {
		if pair.Name != Same || !pair.Subject.Evicted {
			t.Error(pair)
		}
	}
}

// That controller keeps every requirement, and makes the opposite choices.
func TestAnotherChoiceHasNoName(t *testing.T) {
	pairs, err := Compare(t, mutants.Correct, choices(t))
	if err != nil {
		t.Fatal(err)
	}
	var unnamed []string
	for _, pair := range pairs {
		if pair.Name == "" {
			unnamed = append(unnamed, pair.Scenario.Name)
		}
	}
	slices.Sort(unnamed)
	if want := []string{"limit-before-a-catch-all", "taint-value-changed", "time-added-refreshed", "time-added-stale", "toleration-made-finite"}; !slices.Equal(unnamed, want) {
		t.Errorf("the differences without a name are in %q, want %q", unnamed, want)
	}
}
