package fuzz_test

import (
	"flag"
	"os"
	"testing"

	"pgregory.net/rapid"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/selftest/agreement"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
	"github.com/evictcheck/evictcheck/reference"
)

var (
	waveSize    = flag.Int("wave", 50, "how many generated scenarios to play on envtest")
	withCatalog = flag.Bool("catalog", false, "play the catalog on envtest too")
)

// The reference passes generated scenarios on a real control plane, as it does on sim.
func TestReferenceOnEnvtest(t *testing.T) {
	bench := agreement.Start(t, reference.Run, os.Getenv("K8S_VERSION"), launch.WithReference(envtest.Options{}))
	// One check is a whole wave, which takes half a minute; shrinking it is the job of evictcheck fuzz.
	defaultFlags(t, map[string]string{"rapid.checks": "1", "rapid.seed": "1", "rapid.shrinktime": "0s", "rapid.nofailfile": "true"})
	waves := rapid.SliceOfN(generate.Scenarios(generate.Options{Shapes: true, RealTime: true}), *waveSize, *waveSize)
	rapid.Check(t, func(rt *rapid.T) {
		wave := waves.Draw(rt, "wave")
		if *withCatalog {
			builtin, err := catalog.Builtin()
			if err != nil {
				rt.Fatal(err)
			}
			wave = append(wave, builtin...)
		}
		pairs, err := bench.Play(wave)
		if err != nil {
			rt.Fatal(err)
		}
		if len(pairs) < *waveSize {
			rt.Fatalf("only %d of %d scenarios were played", len(pairs), *waveSize)
		}
		evicted, kept := 0, 0
		for _, pair := range pairs {
			if pair.Sim.Verdict != judge.Pass || pair.Real.Verdict != judge.Pass {
				rt.Errorf("%s", pair)
			}
			// The pods' fates are checked too, so that an oracle that passes everything is not enough.
			for _, pod := range pair.Real.Pods {
				switch gone := pod.EvictedAt != nil; {
				case gone && len(pod.Windows) == 0, !gone && pod.Required:
					rt.Errorf("%s: evicted is %t, though %s\n%s", pod.Pod, gone, pod.Why, pair)
				case gone:
					evicted++
				default:
					kept++
				}
			}
		}
		t.Logf("%d scenarios, in which %d pods were evicted and %d kept", len(pairs), evicted, kept)
		if evicted == 0 || kept == 0 {
			rt.Fatal("the wave must both evict and keep pods")
		}
	})
}

// defaultFlags sets, for one test, the flags that the command line does not.
func defaultFlags(t *testing.T, values map[string]string) {
	flag.Visit(func(given *flag.Flag) { delete(values, given.Name) })
	for name, value := range values {
		f := flag.Lookup(name)
		if err := f.Value.Set(value); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = f.Value.Set(f.DefValue) })
	}
}
