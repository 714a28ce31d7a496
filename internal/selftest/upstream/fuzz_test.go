package upstream

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/evictcheck/evictcheck/fuzz"
	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/fuzzing/hunt"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim/kube"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

var (
	profile  = flag.String("profile", oracle.ProfileCore, "the profile that Kubernetes is judged by")
	required = flag.String("require", "", "extended requirements to put in force, with commas between them")
	devices  = flag.Bool("devices", true, "whether to fuzz the evictor for devices too")
)

// released is false for a checkout, which may have mended any of the known faults.
var released = os.Getenv("K8S_SRC") == ""

func asFlagsSay() []fuzz.Option {
	run := fuzz.RunFlags("--controller", "kubernetes")
	if checkout := os.Getenv("K8S_SRC"); checkout != "" {
		run = fuzz.RunFlags("--controller-manager", filepath.Join(checkout, "_output", "bin", "kube-controller-manager"))
	}
	options := []fuzz.Option{fuzz.Profile(*profile), run}
	for id := range strings.FieldsFuncSeq(*required, func(r rune) bool { return r == ',' }) {
		options = append(options, fuzz.Require(oracle.Requirement(id)))
	}
	return options
}

func TestKubernetes(t *testing.T) { fuzz.Check(t, kube.TaintEviction, asFlagsSay()...) }

var deviations = []oracle.Requirement{
	oracle.TolerationUpdate, oracle.TaintChange, oracle.TimeAdded, oracle.TolerationOrder, oracle.Overflow, oracle.Retry, oracle.PodIdentity,
}

// findDeviations starts from nothing but a seed.
func findDeviations(t *testing.T) []hunt.Counterexample {
	s := &hunt.Virtual{T: t, Controller: runBehind}
	// Another failure may shrink to a race under some name before that fault's own case is met.
	narrow := func(c hunt.Counterexample) bool { return !c.Wide }
	for batch := 0; batch < 8 && (len(s.Result().Counterexamples) < len(deviations) || slices.ContainsFunc(s.Result().Counterexamples, narrow)); batch++ {
		if !s.Try(generate.Batch(generate.Options{Restarts: true}, 1, batch*hunt.BatchSize, hunt.BatchSize)) {
			t.Fatal(s.Result().Counterexamples[0].Fault)
		}
	}
	return s.Result().Counterexamples
}

func TestFindsTheDeviations(t *testing.T) {
	var found []oracle.Requirement
	for _, c := range findDeviations(t) {
		found = append(found, c.Requirement)
		shrunk := c.Scenarios[0]
		shrunk.Name = string(c.Requirement)
		text, err := scenario.Marshal(shrunk)
		if err != nil {
			t.Fatal(err)
		}
		t.Logf("[%s] %s\n%s", c.Requirement, report.Sentence(c.Findings[0]), text)
		if len(shrunk.Steps) > 5 || !c.Wide {
			t.Errorf("%s: want at most 5 steps, with margins for real time", c.Requirement)
		}
	}
	if released && !slices.Equal(found, deviations) {
		t.Errorf("found %v, want %v", found, deviations)
	}
}
