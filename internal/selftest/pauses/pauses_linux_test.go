package pauses

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
)

// A hiccup is too short to void a run by itself.
const pause, hiccup = 10 * time.Second, 2300 * time.Millisecond

// moments count from the start of the wave. They cover the scenarios' first steps, a shutdown
// from 4 s to 12 s, and Kubernetes' wrong deadline at 9 s until the right one at 19 s.
var moments = []time.Duration{0, 3500 * time.Millisecond, 8500 * time.Millisecond, 11500 * time.Millisecond, 15 * time.Second}

// Between them these rest on the evictor, node lifecycle, both workload controllers and the scheduler.
var (
	brokenByKubernetes = []string{"toleration-extended", "shorter-taint-removed", "huge-toleration-seconds", "shutdown-loop", "shutdown-with-spare-node"}
	ignoredChanges     = brokenByKubernetes[:2]
	keptByKubernetes   = []string{"toleration-runs-out", "node-not-ready", "node-unreachable", "daemonset-survives-not-ready"}
)

// side is a subject on a control plane of its own.
type side struct {
	*conformance.Session
	// playing hears when a wave starts.
	playing chan struct{}
	trials  []*conformance.Trial
}

func startSide(t *testing.T, options envtest.Options) *side {
	plane, err := launch.Envtest(t.Context(), assets.Options{Version: os.Getenv("K8S_VERSION")}, options)
	must(t, err)
	t.Cleanup(func() { must(t, launch.Close(plane)) })
	s := &side{playing: make(chan struct{}, 1)}
	s.Session, err = conformance.Start(t.Context(), plane, conformance.Options{Progress: func(e conformance.Event) {
		if strings.HasPrefix(e.Note, "playing a wave") {
			select {
			case s.playing <- struct{}{}:
			default:
			}
		}
	}})
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

func TestPauses(t *testing.T) {
	if os.Getenv("EVICTCHECK_TEST_PAUSES") == "" {
		t.Skip("takes twelve minutes; make test-pauses runs it")
	}
	scenarios, err := catalog.Builtin()
	must(t, err)
	names := slices.Concat(brokenByKubernetes, keptByKubernetes)
	scenarios = slices.DeleteFunc(scenarios, func(s scenario.Scenario) bool { return !slices.Contains(names, s.Name) })
	if len(scenarios) != len(names) {
		t.Fatalf("the catalog has only %d of %q", len(scenarios), names)
	}
	kubernetes, reference := startSide(t, envtest.Options{}), startSide(t, launch.WithReference(envtest.Options{}))

	// Each scenario gets one attempt, so that a second cannot hide what the pause did to the first.
	play := func(t *testing.T, disturb func()) {
		var playing sync.WaitGroup
		defer playing.Wait()
		for _, s := range []*side{kubernetes, reference} {
			s.trials, s.playing = conformance.Trials(scenarios...), make(chan struct{}, 1)
			playing.Go(func() {
				defer close(s.playing)
				if err := s.Play(t.Context(), s.trials); err != nil {
					t.Error(err)
				}
			})
		}
		<-kubernetes.playing
		<-reference.playing
		disturb()
	}

	t.Run("undisturbed", func(t *testing.T) {
		play(t, func() {})
		reference.refute(t, "the reference", names, judge.Fail, judge.Inconclusive)
		kubernetes.refute(t, "Kubernetes", brokenByKubernetes, judge.Pass, judge.Inconclusive)
		kubernetes.refute(t, "Kubernetes", keptByKubernetes, judge.Fail, judge.Inconclusive)
	})
	for _, program := range []string{"kube-scheduler", "kube-controller-manager", "kube-apiserver", "etcd"} {
		for _, moment := range moments {
			t.Run(fmt.Sprint(program, "/", moment), func(t *testing.T) {
				play(t, func() {
					time.Sleep(moment)
					freeze(t, program, pause)
				})
				reference.refute(t, "the reference", names, judge.Fail)
				kubernetes.refute(t, "Kubernetes", brokenByKubernetes, judge.Pass)
			})
		}
	}

	// A wave staggers its scenarios, so the copies meet one hiccup at every point of their first steps.
	scenarios = slices.Repeat(slices.DeleteFunc(scenarios, func(s scenario.Scenario) bool { return !slices.Contains(ignoredChanges, s.Name) }), 20)
	for _, program := range []string{"kube-controller-manager", "kube-apiserver", "etcd"} {
		t.Run(program+"/hiccup", func(t *testing.T) {
			play(t, func() {
				time.Sleep(5 * time.Second)
				freeze(t, program, hiccup)
			})
			reference.refute(t, "the reference", names, judge.Fail)
			kubernetes.refute(t, "Kubernetes", ignoredChanges, judge.Pass)
		})
	}
}

func freeze(t *testing.T, program string, length time.Duration) {
	for _, pid := range children(t, program) {
		must(t, syscall.Kill(pid, syscall.SIGSTOP))
		defer func() { must(t, syscall.Kill(pid, syscall.SIGCONT)) }()
	}
	time.Sleep(length)
}

// refute fails the test if one of those scenarios got one of those verdicts.
func (s *side) refute(t *testing.T, subject string, names []string, wrong ...judge.Verdict) {
	t.Helper()
	tally := map[string]int{}
	for _, trial := range s.trials {
		if result := trial.Result; slices.Contains(names, trial.Scenario.Name) {
			tally[strings.TrimSuffix(string(result.Verdict)+": "+result.Reason, ": ")]++
			if slices.Contains(wrong, result.Verdict) {
				t.Errorf("%s on %s: %s %s %+v", subject, trial.Scenario.Name, result.Verdict, result.Reason, result.Findings)
			}
		}
	}
	t.Logf("%s: %v", subject, tally)
}

// children returns the processes that this one started from a program of that name: one or more for each side.
func children(t *testing.T, program string) (pids []int) {
	statuses, err := filepath.Glob("/proc/[0-9]*/status")
	must(t, err)
	for _, path := range statuses {
		status, _ := os.ReadFile(path) // A process may end at any time.
		if !strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", os.Getpid())) {
			continue
		}
		if executable, _ := os.Readlink(filepath.Join(filepath.Dir(path), "exe")); filepath.Base(executable) == program {
			pid, err := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			must(t, err)
			pids = append(pids, pid)
		}
	}
	if len(pids) < 2 {
		t.Fatalf("found %d processes of %s", len(pids), program)
	}
	return pids
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
