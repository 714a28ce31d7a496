package yardsticks

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/fuzzing/hunt"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/internal/target/sim/kube"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// hack/yardsticks sets these.
var (
	coverage  = flag.Bool("coverage", false, "play against Kubernetes' own controllers")
	mutant    = flag.String("mutant", "", "the mutant to play against")
	plainOnly = flag.Bool("plain", false, "give the mutant only the plain scenarios")
	seed      = flag.Uint64("seed", 0, "which scenarios are generated")
	count     = flag.Int("scenarios", 0, "how many are generated")
)

// mutants is filled by a file that exists only in an overlay.
var mutants = map[string]sim.Controller{}

func TestCoverage(t *testing.T) {
	if !*coverage {
		t.Skip("run it with make yardstick-coverage")
	}
	for first := 0; first < *count; first += hunt.BatchSize {
		if err := play(t, kube.TaintEviction, batchAt(first, false), false); err != nil {
			t.Error(err)
		}
		if err := play(t, kube.Evictors, batchAt(first, true), true); err != nil {
			t.Error("with devices:", err)
		}
	}
}

func TestMutant(t *testing.T) {
	if *mutant == "" {
		t.Skip("run it with make yardstick-mutants")
	}
	try := func(batch []scenario.Scenario) {
		if err := play(t, mutants[*mutant], batch, false); err != nil {
			t.Fatal("caught:", err)
		}
	}
	// Plain scenarios cost a tenth of the others, and catch most mutants.
	var dear []scenario.Scenario
	for first := 0; first < *count; first += hunt.BatchSize {
		var plain []scenario.Scenario
		for _, s := range batchAt(first, false) {
			if bubble.Plain(s) {
				plain = append(plain, s)
			} else if !*plainOnly {
				dear = append(dear, s)
			}
		}
		try(plain)
	}
	for batch := range slices.Chunk(dear, hunt.BatchSize/5) {
		try(batch)
	}
}

func batchAt(first int, devices bool) []scenario.Scenario {
	return generate.Batch(hunt.Generated(devices), *seed, first, min(hunt.BatchSize, *count-first))
}

// play returns the first failure under the core profile, or a crash, a hang or a leak.
func play(t *testing.T, subject sim.Controller, batch []scenario.Scenario, devices bool) error {
	waivers, err := judge.NewWaivers(oracle.ProfileCore, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	bubble.QuietKlog()
	// A mutant that spins may fill the memory as well, so a hang is not given long.
	trials, err := bubble.Play(t, subject, batch, bubble.Options{Share: true, Devices: devices, Waivers: waivers, HangTimeout: 5 * time.Second})
	if err != nil {
		return err
	}
	for _, trial := range trials {
		for _, f := range trial.Result.Findings {
			if !f.Waived && trial.Result.Verdict == judge.Fail {
				return fmt.Errorf("%s [%s] %s", trial.Scenario.Name, f.Requirement, report.Sentence(f))
			}
		}
	}
	return nil
}

// subjectOf starts a copy of the taint evictor as [kube.TaintEviction] starts the original. Each copy's type is its own.
func subjectOf[C interface{ Run(context.Context) }]( //nolint:unused // The overlay calls it.
	create func(context.Context, kubernetes.Interface, coreinformers.PodInformer, coreinformers.NodeInformer, string) (C, error),
) sim.Controller {
	return func(ctx context.Context, cfg *rest.Config) error {
		cfg = rest.CopyConfig(cfg)
		cfg.ContentType = "application/vnd.kubernetes.protobuf"
		factory := informers.NewSharedInformerFactory(kubernetes.NewForConfigOrDie(cfg), 0)
		defer factory.Shutdown()
		// Shutdown waits for the informers, which would hide a mutant that returns early.
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		pods := factory.Core().V1().Pods()
		byNode := func(pod any) ([]string, error) { return []string{pod.(*corev1.Pod).Spec.NodeName}, nil }
		if err := pods.Informer().AddIndexers(cache.Indexers{"spec.nodeName": byNode}); err != nil {
			return err
		}
		controller, err := create(ctx, kubernetes.NewForConfigOrDie(cfg), pods, factory.Core().V1().Nodes(), "taint-eviction-controller")
		if err != nil {
			return err
		}
		factory.StartWithContext(ctx)
		controller.Run(ctx)
		return nil
	}
}
