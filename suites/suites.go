// Package suites declares evictcheck's scenarios as Ginkgo specs, so that a
// distribution or a controller can run them from its own repository:
//
//	func TestEviction(t *testing.T) {
//		gomega.RegisterFailHandler(ginkgo.Fail)
//		suites.Describe("our cluster", suites.Options{Config: config})
//		ginkgo.RunSpecs(t, "eviction")
//	}
//
// There is one spec for each scenario, labelled with its requirements and with
// "core" or "extended". The specs that Ginkgo selects are played together, side
// by side, before the first of them; each spec then reads its own verdict.
package suites

import (
	"context"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/text/plain"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// Describe declares a container with a spec for each scenario. A spec passes if
// its verdict is pass or waived, is skipped if the target cannot play it, and
// fails otherwise. Like [ginkgo.Describe], it returns true.
func Describe(text string, options Options) bool {
	return ginkgo.Describe(text, ginkgo.Ordered, ginkgo.ContinueOnFailure, func() {
		scenarios, err := catalog.Load(options.Paths, strings.NewReader(""), launch.Rehearse)
		if options.Sim && len(options.Paths) == 0 {
			scenarios, err = catalog.Whole()
		}
		if err != nil {
			ginkgo.Fail(plain.Lines(err.Error()))
		}
		if len(options.Paths) == 0 && !options.Devices {
			scenarios = slices.DeleteFunc(scenarios, scenario.Scenario.UsesDevices)
		}
		shared := &sharedRun{options: options, scenarios: scenarios, results: map[string]report.Result{}}
		for _, s := range scenarios {
			ginkgo.It(s.Name, labelsOf(s), func(ctx context.Context) {
				result, err := shared.resultOf(ctx, s)
				gomega.Expect(err).NotTo(gomega.HaveOccurred(), "evictcheck could not judge")
				expectNoFailure(result)
			})
		}
	})
}

func expectNoFailure(result report.Result) {
	story := plain.Lines(strings.Join(result.Story(), "\n"))
	switch result.Verdict {
	case judge.Skipped:
		ginkgo.Skip(story)
	case judge.Waived:
		ginkgo.AddReportEntry("waived", story)
	}
	gomega.Expect(result.Verdict).To(gomega.BeElementOf(judge.Pass, judge.Waived), "%s", story)
}

func labelsOf(s scenario.Scenario) ginkgo.Labels {
	requirements := catalog.Requirements(s)
	labels := ginkgo.Labels{"core"}
	if slices.ContainsFunc(requirements, oracle.Requirement.Extended) {
		labels = ginkgo.Labels{"extended"}
	}
	for _, r := range requirements {
		labels = append(labels, string(r))
	}
	return labels
}
