package export_test

import (
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/export"
	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

func load(t *testing.T, paths ...string) []scenario.Scenario {
	t.Helper()
	scenarios, err := catalog.Load(paths, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return scenarios
}

func TestAStepThatKubectlCannotPlayIsRefusedByName(t *testing.T) {
	for name, want := range map[string]string{
		"restart-keeps-deadline": "(restartController)", "replaced-in-a-gap": "(watchFault)", "shutdown-loop": "(shutdownNode)", "critical-pods": "(createPod)",
	} {
		if _, err := export.Script(load(t, name)[0]); err == nil || !strings.Contains(err.Error(), want+" cannot be played with kubectl") {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
	}
}

func TestEveryScriptIsValidShell(t *testing.T) {
	exported := 0
	for _, s := range load(t) {
		script, err := export.Script(s)
		if err != nil {
			continue
		}
		exported++
		check := exec.Command("sh", "-n")
		check.Stdin = strings.NewReader(script)
		if out, err := check.CombinedOutput(); err != nil || strings.Contains(script, "ZZ") {
			t.Errorf("%s: %v: %s", s.Name, err, out)
		}
	}
	if exported < 60 {
		t.Errorf("only %d scenarios could be exported", exported)
	}
}

func TestPodsAreMadeBeforeTheClockStartsUnlessTheirAgeCouldMatter(t *testing.T) {
	for name, want := range map[string]int{"device-huge-toleration-seconds": 4, "time-added-stale": 0} {
		script, err := export.Script(load(t, name)[0])
		before, _, begins := strings.Cut(script, "\nbegin\n")
		if got := strings.Count(before, "create pod "); err != nil || !begins || got != want {
			t.Errorf("%s makes %d pods first, want %d: %v", name, got, want, err)
		}
	}
}

func TestAReportQuotesTheAPIAndKeepsTextAsText(t *testing.T) {
	for _, devices := range [][]judge.Node{nil, {{Name: "gpu"}}} {
		for _, r := range oracle.Requirements() {
			got := export.Markdown(report.Result{
				Name: "a", Description: "```\n<script>\x1b", Findings: []judge.Finding{{Requirement: r}}, History: &judge.History{DeviceRecord: judge.DeviceRecord{Devices: devices}},
			}, "somewhere", "true")
			if !strings.Contains(got, "````text\n```\n<script>") || strings.Contains(got, "\x1b") || strings.Contains(got, ":\n\n> \n") || !strings.Contains(got, "The API says") {
				t.Fatalf("%s:\n%s", r, got)
			}
		}
	}
}

// A script must find a pod's fate wrong exactly where the oracle does for Kubernetes on sim.
func TestEveryScriptOnEnvtest(t *testing.T) {
	if os.Getenv("EVICTCHECK_TEST_EXPORT") == "" {
		t.Skip("make test-export runs it; it needs kubectl")
	}
	plane, err := launch.Envtest(t.Context(), assets.Options{}, envtest.Options{Stock: true})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = launch.Close(plane) }()
	var shown sync.Map
	var running errgroup.Group
	running.SetLimit(runtime.NumCPU()) // Each step starts kubectl, and a script that falls behind gives up.
	for _, s := range append(load(t), load(t, "../../hack/upstream/found")...) {
		script, err := export.Script(s)
		if err != nil {
			continue
		}
		history, err := launch.Rehearse(s)
		if err != nil {
			t.Fatal(err)
		}
		findings := judge.Judge(history, judge.Waivers{}).Findings
		// On a real API server the moment at which a name is free is seldom missed.
		racy := slices.ContainsFunc(findings, func(f judge.Finding) bool { return f.Requirement == oracle.PodIdentity })
		running.Go(func() error {
			t.Run(s.Name, func(t *testing.T) {
				run := exec.Command("sh", "-c", script)
				run.Env = append(os.Environ(), "KUBECONFIG="+plane.Kubeconfig(), "HOME="+t.TempDir())
				out, _ := run.CombinedOutput()
				status := run.ProcessState.ExitCode()
				if status != min(len(findings), 1) && (!racy || status != 0) {
					t.Errorf("it exited with %d, and sim gives %+v:\n%s", status, findings, out)
				} else if status == 1 {
					shown.Store(s.Name, findings[0].Requirement)
				}
			})
			return nil
		})
	}
	_ = running.Wait()
	for name, requirement := range shown.Range {
		t.Logf("%s shows %s", name, requirement)
	}
}
