package upstream

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/selftest/agreement"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// release is the version of k8s.io/kubernetes in go.mod.
const release = "1.37.2"

var (
	waveSize    = flag.Int("wave", 50, "how many generated scenarios to play on envtest")
	withCatalog = flag.Bool("catalog", false, "play the catalog on envtest too")
)

// What sim says of the imported controller, a real control plane says of
// kube-controller-manager: for the shrunk deviations, and for generated scenarios.
func TestSimAgreesWithEnvtest(t *testing.T) {
	bench := agreement.Start(t, Run, release, envtest.Options{})
	wave, err := catalog.Load([]string{"found"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	wave = append(wave, generate.Batch(generate.Options{RealTime: true}, 1, 0, *waveSize)...)
	if *withCatalog {
		builtin, err := catalog.Builtin()
		if err != nil {
			t.Fatal(err)
		}
		wave = append(wave, builtin...)
	}
	pairs, err := bench.Play(wave)
	if err != nil {
		t.Fatal(err)
	}

	var agreed, failed, raced, unjudged int
	for _, pair := range pairs {
		switch {
		case pair.Agrees():
			agreed++
			if pair.Real.Verdict == oracle.Fail {
				failed++
			}
		case pair.Real.Verdict == oracle.Inconclusive:
			unjudged++
		case agreesButForRace(pair):
			raced++
		default:
			t.Errorf("%s", pair)
		}
	}
	t.Logf("of %d scenarios, %d agree (%d of them fail), %d differ only by pod-identity, and %d are inconclusive in real time",
		len(pairs), agreed, failed, raced, unjudged)
	if agreed < len(pairs)/2 || failed == 0 {
		t.Error("too few could be compared")
	}
}

// agreesButForRace sets aside the pods that took over a name. Whether one inherits
// a countdown is a race inside the controller, so two runs on one target differ too.
func agreesButForRace(pair agreement.Pair) bool {
	for _, result := range []*oracle.Result{&pair.Sim, &pair.Real} {
		result.Findings = slices.DeleteFunc(slices.Clone(result.Findings), func(f oracle.Finding) bool { return strings.Contains(f.Pod, "#") })
		if len(result.Findings) == 0 && result.Verdict == oracle.Fail {
			result.Verdict = oracle.Pass
		}
	}
	return pair.Agrees()
}
