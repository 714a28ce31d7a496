package hunt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/fuzzing/shrink"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/selftest/mutants"
	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/internal/target/sim/kube"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// The hunt's own logic is tested on sim, where its waves take no time.
func huntOnSim(t *testing.T, controller sim.Controller, options Options) (Result, error) {
	t.Helper()
	if options.Dir == "" {
		options.Dir = filepath.Join(t.TempDir(), "out")
	}
	var result Result
	err := bubble.Run(t, controller, bubble.Options{}, func(ctx context.Context, target *sim.Target) (err error) {
		result, err = InWaves(ctx, target, options)
		return err
	})
	return result, err
}

// forWaves makes the time run out after that many waves, however long they take.
func forWaves(waves int, options Options) Options {
	options.Duration = 24 * time.Hour
	options.Progress = func(note string) {
		if strings.HasPrefix(note, fmt.Sprintf("wave %d done", waves)) {
			time.Sleep(options.Duration)
		}
	}
	return options
}

func mutant(t *testing.T, name string) sim.Controller {
	all := mutants.All()
	i := slices.IndexFunc(all, func(m mutants.Mutant) bool { return m.Name == name })
	if i < 0 {
		t.Fatalf("no mutant is called %s", name)
	}
	return all[i].Run
}

func wantStatus(t *testing.T, result Result, err error, want int) {
	t.Helper()
	if got, why := result.Status(); err != nil || got != want {
		var text strings.Builder
		_ = result.WriteText(&text)
		t.Fatalf("error %v; status %d (%v), want %d:\n%s", err, got, why, want, &text)
	}
}

func load(t *testing.T, path string) []scenario.Scenario {
	t.Helper()
	scenarios, err := catalog.Load([]string{path}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return scenarios
}

func TestACorrectSubjectPassesAndNothingIsWritten(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "out")
	result, err := huntOnSim(t, mutants.Correct, forWaves(restartEvery+1, Options{Seed: 1, BatchSize: 40, Dir: dir}))
	wantStatus(t, result, err, report.ExitOK)
	if result.Waves != restartEvery+1 || result.Verdicts[judge.Pass] != result.Scenarios {
		t.Errorf("%d waves, %v", result.Waves, result.Verdicts)
	}
	if _, err := os.Stat(dir); !os.IsNotExist(err) {
		t.Errorf("the folder was made: %v", err)
	}
}

func TestEachCauseIsConfirmedShrunkAndSaved(t *testing.T) {
	for name, want := range map[string]struct {
		cause Cause
		steps int
		waves int
	}{
		"ignores-shortened-tolerations":  {Cause{oracle.TolerationUpdate, "late"}, 3, 1},
		"ignores-lengthened-tolerations": {Cause{oracle.TolerationUpdate, "early"}, 3, 1},
		"cancels-only-on-a-clean-node":   {Cause{oracle.Cancellation, "early"}, 3, 3},
		"sets-no-disruption-condition":   {Cause{oracle.DisruptionCondition, ""}, 2, 1},
		"restart-resets-countdowns":      {Cause{oracle.TimeAdded, "late"}, 3, firstRestart},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			waivers, _ := judge.NewWaivers(oracle.ProfileCore, nil, []oracle.Requirement{want.cause.Requirement})
			result, err := huntOnSim(t, mutant(t, name), forWaves(want.waves, Options{Seed: 1, BatchSize: 150, Waivers: waivers}))
			wantStatus(t, result, err, report.ExitFailed)
			if len(result.Counterexamples) != 1 {
				t.Fatalf("want one cause, got %+v", result.Counterexamples)
			}
			c := result.Counterexamples[0]
			saved := load(t, c.File)
			if c.Cause != want.cause || len(saved[0].Steps) != want.steps || c.Runs < 2 || c.Failures != c.Runs || !generate.Roomy(saved[0].Steps) {
				t.Errorf("%s failed %d of %d runs, want %+v:\n%s", c.Cause, c.Failures, c.Runs, want, c.saved)
			}
			played, err := bubble.Play(t, mutant(t, name), saved, bubble.Options{})
			if err != nil || shrink.OutcomeOf(played[0].History, waivers) != shrink.Wide {
				t.Errorf("the file does not replay with a wide margin (%v):\n%s", err, c.saved)
			}
		})
	}
}

func TestAWaivedCauseIsLookedPast(t *testing.T) {
	waivers, _ := judge.NewWaivers(oracle.ProfileStrict, []oracle.Requirement{oracle.TolerationOrder}, nil)
	result, err := huntOnSim(t, mutant(t, "first-toleration-wins"), Options{Seed: 1, BatchSize: 200, Waivers: waivers})
	wantStatus(t, result, err, report.ExitOK)
	if result.Verdicts[judge.Waived] == 0 {
		t.Errorf("nothing was waived: %v", result.Verdicts)
	}
}

func TestAFindingThatDoesNotShowAgainIsNotAFailure(t *testing.T) {
	var mended atomic.Bool
	var restart context.CancelFunc
	broken := mutant(t, "sets-no-disruption-condition")
	subject := func(ctx context.Context, config *rest.Config) error {
		var first context.Context
		first, restart = context.WithCancel(ctx)
		return errors.Join(broken(first, config), mutants.Correct(ctx, config))
	}
	result, err := huntOnSim(t, subject, Options{Seed: 1, BatchSize: 10, Progress: func(note string) {
		if strings.HasPrefix(note, "wave 1 done") && !mended.Swap(true) {
			restart()
		}
	}})
	wantStatus(t, result, err, report.ExitUnjudged)
	if c := result.Counterexamples[0]; c.Confirmed || c.Failures != 1 || c.Runs != 2 || len(load(t, c.File)) != 1 {
		t.Errorf("got %+v", c)
	}
}

func TestACauseThatShowsInALaterWaveIsConfirmedThoughItsReplayMissed(t *testing.T) {
	h := &hunt{cases: []*Counterexample{{Cause: Cause{Requirement: oracle.Retry}, Message: "it gave up"}}}
	failed := &conformance.Trial{Result: judge.Result{Verdict: judge.Fail, Findings: []judge.Finding{{Requirement: oracle.Retry}}}}
	if h.review(round{trials: []*conformance.Trial{failed, failed}}); h.chosen()[0].Confirmed {
		t.Error("two sightings in one wave confirmed it")
	}
	if h.review(round{trials: []*conformance.Trial{failed}}); !h.chosen()[0].Confirmed {
		t.Error("a sighting in a later wave did not confirm it")
	}
}

func TestAConfirmedCauseIsToldBeforeOneThatWasSeenMoreOften(t *testing.T) {
	h := &hunt{trails: map[oracle.Requirement]*trail{oracle.Untolerated: {sightings: 3, rounds: 1}, oracle.Retry: {sightings: 2, rounds: 2}}}
	for requirement := range h.trails {
		h.cases = append(h.cases, &Counterexample{Cause: Cause{Requirement: requirement}, Message: "it did not replay", final: true})
	}
	wantStatus(t, h.report(), nil, report.ExitFailed)
}

func TestEveryCauseIsSavedAfterItsWaveAndOutlastsAnInterrupt(t *testing.T) {
	dir := t.TempDir()
	var result Result
	var before []os.DirEntry
	err := bubble.Run(t, kube.TaintEviction, bubble.Options{}, func(ctx context.Context, target *sim.Target) (err error) {
		ctx, interrupt := context.WithCancel(ctx)
		defer interrupt()
		result, err = InWaves(ctx, target, Options{Seed: 1, BatchSize: 200, Dir: dir, Progress: func(note string) {
			if strings.HasPrefix(note, "wave 2:") {
				before, _ = os.ReadDir(dir)
				interrupt()
			}
		}})
		return err
	})
	if !errors.Is(err, context.Canceled) || len(before) < 3 || len(result.Counterexamples) != len(before) || len(load(t, dir)) != len(before) {
		t.Errorf("%v: saved %v, and told %s", err, before, result.causes())
	}
}

func TestASecondRunKeepsTheFilesOfTheFirst(t *testing.T) {
	dir := t.TempDir()
	for range 2 {
		result, err := huntOnSim(t, mutant(t, "sets-no-disruption-condition"), Options{Seed: 1, BatchSize: 10, Dir: dir})
		wantStatus(t, result, err, report.ExitFailed)
	}
	if saved := load(t, dir); len(saved) != 2 {
		t.Errorf("the folder holds %d scenarios", len(saved))
	}
}

// crashing is a correct controller that dies when it sees a pod for which fatal is true.
func crashing(fatal func(*corev1.Pod) bool) sim.Controller {
	return func(ctx context.Context, config *rest.Config) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go func() { _ = mutants.Correct(ctx, config) }()
		for ctx.Err() == nil {
			pods, err := kubernetes.NewForConfigOrDie(config).CoreV1().Pods("").Watch(ctx, metav1.ListOptions{})
			if err != nil {
				continue // a fault on the link
			}
			for event := range pods.ResultChan() {
				if pod, ok := event.Object.(*corev1.Pod); ok && fatal(pod) {
					pods.Stop()
					return errors.New("index out of range")
				}
			}
		}
		return nil
	}
}

func TestTheScenarioThatCrashesTheSubjectIsFoundAndShrunk(t *testing.T) {
	for toleration, fatal := range map[string]func(corev1.Toleration) bool{
		"{key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: -1}": func(t corev1.Toleration) bool {
			return t.TolerationSeconds != nil && *t.TolerationSeconds == -1
		},
		"{key: drain, operator: Equal, effect: NoExecute}": func(t corev1.Toleration) bool { return t.Operator == corev1.TolerationOpEqual },
	} {
		subject := crashing(func(pod *corev1.Pod) bool { return slices.ContainsFunc(pod.Spec.Tolerations, fatal) })
		want := "steps:\n  - at: 0s\n    createPod:\n      name: web\n      tolerations:\n        - " + toleration + "\nuntil: 4s\n"
		for seed := range uint64(4) {
			result, err := huntOnSim(t, subject, Options{Seed: seed, BatchSize: 100, Duration: 24 * time.Hour})
			wantStatus(t, result, err, report.ExitFailed)
			c := result.Counterexamples[0]
			if c.Symptom != Crash || !strings.Contains(c.Message, "index out of range") || c.Failures != 2 || !strings.HasSuffix(string(c.saved), want) {
				t.Errorf("%s (%s) failed %d runs:\n%s", c.Cause, c.Message, c.Failures, c.saved)
			}
		}
	}
}

func TestACrashThatTakesSeveralScenariosSavesThemAll(t *testing.T) {
	subject := func(ctx context.Context, config *rest.Config) error {
		nodes := kubernetes.NewForConfigOrDie(&rest.Config{Host: config.Host, Transport: config.Transport, QPS: -1}).CoreV1().Nodes()
		return crashing(func(*corev1.Pod) bool {
			list, err := nodes.List(ctx, metav1.ListOptions{})
			return err == nil && len(list.Items) > 7
		})(ctx, config)
	}
	result, err := huntOnSim(t, subject, Options{Seed: 1, BatchSize: 30})
	wantStatus(t, result, err, report.ExitFailed)
	if saved := load(t, result.Counterexamples[0].File); len(saved) < 2 || len(saved) > 15 {
		t.Errorf("%d scenarios were saved", len(saved))
	}
}

func TestASubjectThatNeverStaysUpIsNotAFinding(t *testing.T) {
	result, err := huntOnSim(t, func(context.Context, *rest.Config) error { return errors.New("no such flag") }, Options{BatchSize: 5})
	if err == nil || !strings.Contains(err.Error(), "does not stay up") || !strings.Contains(err.Error(), "no such flag") || len(result.Counterexamples) > 0 {
		t.Errorf("got %v and %+v", err, result.Counterexamples)
	}
}

func TestStatusIsNotZeroUnlessSomethingWasProven(t *testing.T) {
	var result Result
	wantStatus(t, result, nil, report.ExitUnjudged)
	result.Add(judge.Result{Verdict: judge.Pass, Exercised: []oracle.Requirement{oracle.Untolerated}})
	wantStatus(t, result, nil, report.ExitOK)
	result.Add(judge.Result{Verdict: judge.Inconclusive, Reason: "step 1 ran late"})
	wantStatus(t, result, nil, report.ExitUnjudged)
	result.Counterexamples = []Counterexample{{Confirmed: true}}
	wantStatus(t, result, nil, report.ExitFailed)
}
