package suites_test

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/pkg/oracle"
	"github.com/evictcheck/evictcheck/suites"
)

// TestCatalog runs on envtest, or on kind if EVICTCHECK_TARGET says so.
func TestCatalog(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts control planes")
	}
	kubernetes := suites.Options{KubernetesVersion: os.Getenv("K8S_VERSION"), Kind: os.Getenv("EVICTCHECK_TARGET") == "kind", Devices: true}
	reference := kubernetes
	reference.Reference, reference.Profile = true, oracle.ProfileStrict
	kubernetes.ReportDir, reference.ReportDir = t.TempDir(), t.TempDir()

	// Ginkgo's filters may leave specs out, so the reports are held to those that began.
	declared, began := map[string][]string{}, map[string][]string{}
	ginkgo.ReportAfterEach(func(spec ginkgo.SpecReport) {
		subject := spec.ContainerHierarchyTexts[0]
		declared[subject] = append(declared[subject], spec.LeafNodeText)
		if spec.NumAttempts > 0 {
			began[subject] = append(began[subject], spec.LeafNodeText)
		}
	})
	suites.Describe("kubernetes", kubernetes)
	suites.Describe("reference", reference)
	gomega.RegisterFailHandler(ginkgo.Fail)
	ginkgo.RunSpecs(t, "evictcheck")

	for subject, options := range map[string]suites.Options{"kubernetes": kubernetes, "reference": reference} {
		t.Run(subject, func(t *testing.T) {
			if diff := cmp.Diff(catalogNames(t), slices.Sorted(slices.Values(declared[subject]))); diff != "" {
				t.Errorf("specs (-catalog +declared):\n%s", diff)
			}
			if len(began[subject]) == 0 {
				t.Skip("the filters leave this subject out")
			}
			saved, err := report.ReadFile(options.ReportDir)
			if err != nil {
				t.Fatal(err)
			}
			if got := saved.Components.TaintEviction; got != subject {
				t.Errorf("the subject was %q", got)
			}
			checkAllWerePlayed(t, saved, began[subject])
			if !options.Reference {
				checkKnownDeviations(t, saved)
			}
		})
	}
}

func catalogNames(t *testing.T) (names []string) {
	builtin, err := catalog.Builtin()
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range builtin {
		names = append(names, s.Name)
	}
	return slices.Sorted(slices.Values(names))
}

func checkAllWerePlayed(t *testing.T, saved *report.Report, specs []string) {
	// kind lacks some steps, and so does envtest on a release whose taint eviction cannot be turned off by itself.
	mayLackSteps := saved.Target == "kind" || saved.Components.NodeLifecycle == ""
	lacksDevices := version.MustParseGeneric(saved.KubernetesVersion).LessThan(version.MajorMinor(1, 37))
	for _, name := range specs {
		i := slices.IndexFunc(saved.Scenarios, func(r report.Result) bool { return r.Name == name })
		if i < 0 {
			t.Errorf("%s is not in the report", name)
		} else if result := saved.Scenarios[i]; result.Verdict == oracle.Skipped && !mayLackSteps &&
			(!lacksDevices || !strings.HasPrefix(name, "device-")) {
			t.Errorf("%s was skipped: %s", name, result.Reason)
		}
	}
}

// knownDeviations are what Kubernetes is known to get wrong, with the second at
// which it evicts, or 0. A harness that stops seeing them has gone blind.
var knownDeviations = map[string]struct {
	requirement oracle.Requirement
	evictedAt   float64
}{
	"toleration-shortened":            {oracle.TolerationUpdate, 21},
	"toleration-extended":             {oracle.TolerationUpdate, 9},
	"second-taint-is-shorter":         {oracle.TaintChange, 21},
	"shorter-taint-removed":           {oracle.TaintChange, 9},
	"restart-keeps-deadline":          {oracle.TimeAdded, 28},
	"infinite-toleration-listed-last": {oracle.TolerationOrder, 7},
	"huge-toleration-seconds":         {oracle.Overflow, 1.4},
	"device-empty-effect":             {oracle.EmptyEffect, 1.1},
	"device-huge-toleration-seconds":  {oracle.Overflow, 1.3},
	"device-rule-status-after-delete": {oracle.RuleStatus, 0},
	"bound-behind-a-held-watch":       {oracle.StaleView, 0},
	"throttled-eviction-called-off":   {oracle.StaleView, 0},
	"replaced-in-a-gap":               {oracle.PodIdentity, 0},
	"delayed-delete-spares-successor": {oracle.PodIdentity, 0},
	"successor-looks-the-same":        {oracle.PodIdentity, 0},
	"delete-refused":                  {oracle.Retry, 0},
	"shutdown-loop":                   {oracle.ShutdownLoop, 0},
}

func checkKnownDeviations(t *testing.T, saved *report.Report) {
	if version.MustParseGeneric(saved.KubernetesVersion).AtLeast(version.MajorMinor(1, 38)) {
		return // The deviations are known only up to 1.37.
	}
	for name := range knownDeviations {
		if !slices.Contains(catalog.Names(), name) {
			t.Errorf("%s is no longer in the catalog", name)
		}
	}
	for _, result := range saved.Scenarios {
		known, listed := knownDeviations[result.Name]
		if !listed || result.Verdict == oracle.Skipped {
			continue
		}
		if !slices.Equal(result.Broke(), []oracle.Requirement{known.requirement}) {
			t.Errorf("%s broke %v, want %s", result.Name, result.Broke(), known.requirement)
			continue
		}
		if known.evictedAt == 0 {
			continue
		}
		// The steps and the restart take time too, and the history says how much.
		history := result.History
		margin := history.Conditions.Slack
		for _, step := range history.Steps {
			margin = max(margin, history.Conditions.Slack+step.At.To-step.Planned)
		}
		for _, outage := range history.Outages {
			margin += outage.Ready - outage.Started
		}
		pod := result.Pods[slices.IndexFunc(result.Pods, func(p report.Pod) bool { return p.Name == result.Findings[0].Pod })]
		if pod.EvictedAt == nil || math.Abs(float64(*pod.EvictedAt)-known.evictedAt) > margin.Seconds() {
			t.Errorf("%s: %s was evicted at %v, want %vs", result.Name, pod.Name, pod.EvictedAt, known.evictedAt)
		}
	}
}
