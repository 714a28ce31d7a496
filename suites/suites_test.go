package suites_test

import (
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
	"github.com/evictcheck/evictcheck/pkg/oracle"
	"github.com/evictcheck/evictcheck/suites"
)

// subjectVariable makes the test binary judge that subject.
const subjectVariable = "EVICTCHECK_TEST_SUBJECT"

// TestCatalog runs on envtest, or on kind if EVICTCHECK_TARGET says so, and holds sim to what it shows.
// Ginkgo runs one spec at a time, so each subject has a process of its own.
func TestCatalog(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts control planes")
	}
	onKind := os.Getenv("EVICTCHECK_TARGET") == "kind"
	if subject := os.Getenv(subjectVariable); subject != "" {
		judgeSubject(t, subject, suites.Options{KubernetesVersion: os.Getenv("K8S_VERSION"), Kind: onKind, Devices: true})
		return
	}
	for _, subject := range []string{launch.Kubernetes, launch.Reference} {
		t.Run(subject, func(t *testing.T) {
			if !onKind {
				t.Parallel()
			}
			own := slices.DeleteFunc(slices.Clone(os.Args[1:]), func(arg string) bool { return strings.HasPrefix(arg, "-test.") })
			child := exec.CommandContext(t.Context(), os.Args[0], append(own, "-test.run=^TestCatalog$")...)
			child.Env, child.Stdout, child.Stderr = append(os.Environ(), subjectVariable+"="+subject), t.Output(), t.Output()
			if err := child.Run(); err != nil {
				t.Error(err)
			}
		})
	}
}

func judgeSubject(t *testing.T, subject string, options suites.Options) {
	if subject == launch.Reference {
		options.Reference, options.Profile = true, oracle.ProfileStrict
	}
	simulated := options
	simulated.Sim, simulated.Kind, simulated.KubernetesVersion = true, false, ""
	options.ReportDir, simulated.ReportDir = t.TempDir(), t.TempDir()

	// Ginkgo's filters may leave specs out, so the reports are held to those that began.
	var declared, began []string
	ginkgo.ReportAfterEach(func(spec ginkgo.SpecReport) {
		if spec.ContainerHierarchyTexts[0] != subject {
			return
		}
		if declared = append(declared, spec.LeafNodeText); spec.NumAttempts > 0 {
			began = append(began, spec.LeafNodeText)
		}
	})
	suites.Describe(subject, options)
	suites.Describe("sim with "+subject, simulated)
	gomega.RegisterFailHandler(ginkgo.Fail)
	ginkgo.RunSpecs(t, "evictcheck")

	if diff := cmp.Diff(catalogNames(t), slices.Sorted(slices.Values(declared))); diff != "" {
		t.Errorf("specs (-catalog +declared):\n%s", diff)
	}
	if len(began) == 0 {
		t.Skip("the filters leave this subject out")
	}
	saved := readReport(t, options.ReportDir)
	if got := saved.Components.TaintEviction; got != subject {
		t.Errorf("the subject was %q", got)
	}
	checkAllWerePlayed(t, saved, began)
	if !options.Reference {
		checkKnownDeviations(t, saved)
	}
	if !options.Kind && strings.HasSuffix(saved.KubernetesVersion, launch.SimVersion()) {
		checkSimAgrees(t, saved, readReport(t, simulated.ReportDir))
	}
}

func readReport(t *testing.T, dir string) *report.Report {
	saved, err := report.ReadFile(dir)
	if err != nil {
		t.Fatal(err)
	}
	return saved
}

// checkSimAgrees asks for the same verdicts, and the same requirements broken. Kubernetes has races,
// which in real time it loses now and then, so a scenario that differs is played there once more.
func checkSimAgrees(t *testing.T, real, simulated *report.Report) {
	differing := func(real *report.Report, tell func(string, ...any)) (names []string) {
		for _, want := range real.Scenarios {
			got := simulated.Scenarios[slices.IndexFunc(simulated.Scenarios, func(r report.Result) bool { return r.Name == want.Name })]
			if got.Verdict != want.Verdict || !slices.Equal(got.Broke(), want.Broke()) {
				names = append(names, want.Name)
				tell("%s: on envtest %s %q, and on sim %s %q", want.Name, want.Verdict, want.Story(), got.Verdict, got.Story())
			}
		}
		return names
	}
	names := differing(real, t.Logf)
	if len(names) == 0 {
		return
	}
	scenarios, err := catalog.Load(names, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	var options envtest.Options
	if real.Subject() == launch.Reference {
		options = launch.WithReference(options)
	}
	again, err := launch.OnEnvtest(assets.Options{}, options)(t.Context(), scenarios, conformance.Options{Waivers: real.Waivers()})
	if err != nil {
		t.Fatal(err)
	}
	differing(again, t.Errorf)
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
		} else if result := saved.Scenarios[i]; result.Verdict == judge.Skipped && !mayLackSteps &&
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
		if !listed || result.Verdict == judge.Skipped {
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
