package fuzz

import (
	"errors"
	"strings"
	"testing"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/text/plain"
)

// Catalog plays the whole built-in catalog, or the [Files] given, with a subtest for each scenario. Each gets
// a cluster of its own, in which Kubernetes' scheduler and other controllers run beside the controller.
//
// A subtest logs its verdict. It passes if that is pass or waived, is skipped if the scenario needs
// [Devices] and that is not given, and fails otherwise. Without a [Guard], shutdown-loop is
// Kubernetes' to break and not the controller's, so it is waived unless [Require] names it.
// The options that shape a search, such as [Seed], have no effect.
func Catalog(t *testing.T, controller Controller, options ...Option) {
	t.Helper()
	c, err := newConfig(t.Name(), controller, options)
	scenarios, loadErr := c.catalog()
	if err := errors.Join(err, loadErr); err != nil {
		t.Fatalf("fuzz.Catalog: %s", plain.Lines(err.Error()))
	}
	run := launch.OnSimWith(controller, c.cluster())
	for _, s := range scenarios {
		t.Run(s.Name, func(t *testing.T) {
			results, err := run(t.Context(), []scenario.Scenario{s}, conformance.Options{Profile: c.profile, Waivers: c.waivers})
			if err != nil {
				t.Fatal(plain.Lines(err.Error()))
			}
			result := results.Scenarios[0]
			story := plain.Lines(strings.Join(append([]string{string(result.Verdict)}, result.Story()...), "\n"))
			switch result.Verdict {
			case judge.Pass, judge.Waived:
				t.Log(story)
			case judge.Skipped:
				t.Skip(story)
			default:
				t.Error(story + "\n" + plain.Lines(result.Log))
			}
		})
	}
}

func (c *config) catalog() ([]scenario.Scenario, error) {
	if len(c.files) == 0 {
		return catalog.Whole()
	}
	return catalog.Load(c.files, strings.NewReader(""), launch.Rehearse)
}
