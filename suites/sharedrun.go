package suites

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// sharedRun plays a container's scenarios once, for all its specs.
type sharedRun struct {
	options   Options
	scenarios []scenario.Scenario
	results   map[string]report.Result
	err       error
}

func (r *sharedRun) resultOf(ctx context.Context, s scenario.Scenario) (report.Result, error) {
	if _, played := r.results[s.Name]; !played && r.err == nil {
		err := r.play(ctx, r.toPlayWith(s))
		if result, judged := r.results[s.Name]; judged {
			return result, err // trouble afterwards fails one spec, and the rest keep their verdicts
		}
		r.err = err
	}
	return r.results[s.Name], r.err
}

// toPlayWith returns the scenarios whose specs are going to run. Ginkgo does not
// tell a spec that, so this applies its filters again. If they turn out not to
// explain the spec that is running, everything left is played.
func (r *sharedRun) toPlayWith(running scenario.Scenario) []scenario.Scenario {
	left := slices.DeleteFunc(slices.Clone(r.scenarios), func(s scenario.Scenario) bool {
		_, played := r.results[s.Name]
		return played
	})
	if !selected(running) {
		return left
	}
	return slices.DeleteFunc(left, func(s scenario.Scenario) bool { return !selected(s) })
}

func selected(s scenario.Scenario) bool {
	config, _ := ginkgo.GinkgoConfiguration()
	spec := ginkgo.CurrentSpecReport()
	text := " " + strings.Join(append(slices.Clone(spec.ContainerHierarchyTexts), s.Name), " ")
	matches := func(pattern string) bool {
		matched, _ := regexp.MatchString(pattern, text) // Ginkgo has compiled it already
		return matched
	}
	labels := ginkgo.Labels(slices.Concat(append(slices.Clone(spec.ContainerHierarchyLabels), labelsOf(s))...))
	return labels.MatchesLabelFilter(config.LabelFilter) && !slices.ContainsFunc(config.SkipStrings, matches) &&
		(len(config.FocusStrings) == 0 || slices.ContainsFunc(config.FocusStrings, matches))
}

func (r *sharedRun) play(ctx context.Context, scenarios []scenario.Scenario) error {
	profile := cmp.Or(r.options.Profile, oracle.ProfileCore)
	waivers, err := judge.NewWaivers(profile, r.options.Waive, r.options.Require)
	if err != nil {
		return err
	}
	if dir := r.options.ReportDir; dir != "" {
		if err := cmp.Or(report.MakeDir(dir), report.ClearDir(dir)); err != nil {
			return err
		}
	}
	run, err := r.options.runner(ginkgo.GinkgoWriter)
	if err != nil {
		return err
	}
	results, err := run(ctx, scenarios, conformance.Options{
		Profile: profile, Waivers: waivers, Slack: r.options.Slack, StartupTimeout: r.options.StartupTimeout, Stretch: r.options.Stretch,
		Progress: func(event conformance.Event) {
			if event.Note != "" {
				fmt.Fprintln(ginkgo.GinkgoWriter, event.Note)
			}
		},
	})
	if results == nil {
		return err
	}
	for _, result := range results.Scenarios {
		r.results[result.Name] = result
	}
	if note := results.CoreWaived(); note != "" {
		ginkgo.AddReportEntry("core", note)
	}
	if r.options.ReportDir != "" {
		err = errors.Join(err, results.WriteDir(r.options.ReportDir))
	}
	return err
}
