package plane

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/selftest/agreement"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
	"github.com/evictcheck/evictcheck/internal/target/sim/kube"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

var (
	waveSize    = flag.Int("wave", 50, "how many generated scenarios to play on envtest")
	withDevices = flag.Bool("devices", false, "generate device taints too")
	withCatalog = flag.Bool("catalog", false, "play the catalog on envtest too")
)

// What sim says of the imported controller, a real control plane says of
// kube-controller-manager: for the shrunk deviations, and for generated scenarios.
func TestSimAgreesWithEnvtest(t *testing.T) {
	bench := agreement.Start(t, kube.Evictors, launch.SimVersion(), envtest.Options{})
	bench.Devices = true
	found, err := catalog.Load([]string{"../../../../hack/upstream/found"}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	wave := slices.Concat(found, generate.Batch(generate.Options{RealTime: true, Devices: *withDevices}, 1, 0, *waveSize))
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

	if len(pairs) < len(found)+*waveSize {
		t.Fatalf("only %d of %d scenarios were played", len(pairs), len(found)+*waveSize)
	}
	raced := 0
	for i, pair := range pairs {
		// Each shrunk scenario is named after what it breaks, with "device-" before that if it is the other evictor's fault.
		if want := oracle.Requirement(strings.TrimPrefix(pair.Scenario.Name, "device-")); i < len(found) && want != oracle.PodIdentity &&
			!slices.ContainsFunc(pair.Real.Findings, func(f judge.Finding) bool { return f.Requirement == want }) {
			t.Errorf("want a finding of %s:\n%s", want, pair)
		}
		switch {
		case pair.Real.Verdict == judge.Inconclusive || !agreesButForRace(pair):
			t.Errorf("%s", pair)
		case !pair.Agrees():
			raced++
		}
	}
	t.Logf("of %d scenarios, %d differ only by pod-identity", len(pairs), raced)
}

// agreesButForRace sets aside the pods that inherited a namesake's countdown on either target.
// That is a race inside the controller, so two runs on one target differ too.
func agreesButForRace(pair agreement.Pair) bool {
	inherited := map[string]bool{}
	for _, f := range slices.Concat(pair.Sim.Findings, pair.Real.Findings) {
		inherited[f.Pod] = inherited[f.Pod] || slices.Contains(f.Requirements, oracle.PodIdentity)
	}
	for _, result := range []*judge.Result{&pair.Sim, &pair.Real} {
		result.Findings = slices.DeleteFunc(slices.Clone(result.Findings), func(f judge.Finding) bool {
			return inherited[f.Pod] && f.Requirement.Extended()
		})
		if len(result.Findings) == 0 && result.Verdict == judge.Fail {
			result.Verdict = judge.Pass
		}
	}
	return pair.Agrees()
}
