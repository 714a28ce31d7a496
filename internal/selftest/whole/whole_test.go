// Package whole_test holds sim, as a whole cluster, to what a stock cluster is known to do.
package whole_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/internal/target/sim/kube"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

var subjects = []string{launch.Kubernetes, launch.Reference}

func load(t *testing.T, path string) scenario.Scenario {
	t.Helper()
	scenarios, err := catalog.Load([]string{path}, nil, launch.Rehearse)
	if err != nil {
		t.Fatal(err)
	}
	return scenarios[0]
}

// play judges Kubernetes by the core profile, and the reference strictly.
func play(t *testing.T, subject string, scenarios ...scenario.Scenario) []report.Result {
	t.Helper()
	profile := oracle.ProfileCore
	if subject == launch.Reference {
		profile = oracle.ProfileStrict
	}
	waivers, _ := judge.NewWaivers(profile, nil, nil)
	results, err := launch.OnSim(subject)(t.Context(), scenarios, conformance.Options{Profile: profile, Waivers: waivers})
	if err != nil {
		t.Fatal(err)
	}
	for _, result := range results.Scenarios {
		if result.Verdict != judge.Pass && result.Verdict != judge.Waived {
			t.Errorf("%s, with %s: %s: %q", result.Name, subject, result.Verdict, result.Story())
		}
	}
	return results.Scenarios
}

func evictedAt(result report.Result, pod string) time.Duration {
	i := slices.IndexFunc(result.Pods, func(p report.Pod) bool { return p.Name == pod })
	if at := result.Pods[i].EvictedAt; at != nil {
		return time.Duration(float64(*at) * float64(time.Second))
	}
	return judge.Never
}

func TestTheWholeCatalogIsJudgedAlikeEachTime(t *testing.T) {
	scenarios, err := catalog.Whole()
	if err != nil {
		t.Fatal(err)
	}
	for _, subject := range subjects {
		first := play(t, subject, scenarios...)
		for i, again := range play(t, subject, scenarios...) {
			if again.Verdict != first[i].Verdict || !slices.Equal(again.Broke(), first[i].Broke()) {
				t.Errorf("%s, with %s: %q, and then %q", again.Name, subject, first[i].Story(), again.Story())
			}
		}
	}
}

func TestAStockClusterGivesTheKnownTimes(t *testing.T) {
	const s, kept = time.Second, judge.Never
	for _, c := range []struct {
		file, pod string
		from, to  time.Duration
		// stuck means that it stays Terminating, and nothing replaces it.
		stuck bool
	}{
		{"device-as-an-extended-resource", "train", 4 * s, 4 * s, false},
		{"job-on-a-dead-node", "train", 48 * s, 68 * s, true},
		{"most-nodes-fail", "web", kept, kept, false},
		{"node-made-again", "web", 100 * s, 100 * s, false},
		{"outage-shorter-than-it-looks", "db", 760 * s, 780 * s, true},
		{"outage-shorter-than-it-looks", "agent", kept, kept, false},
	} {
		for _, subject := range subjects {
			result := play(t, subject, load(t, "testdata/"+c.file+".yaml"))[0]
			// The reference counts from a timestamp, which has lost its fraction.
			if at := evictedAt(result, c.pod); at < c.from-s || at > c.to {
				t.Errorf("%s, with %s: %s went at %s, want %s to %s", c.file, subject, c.pod, at, c.from, c.to)
			}
			own := slices.DeleteFunc(result.History.Pods, func(p judge.Pod) bool { return p.Workload != c.pod })
			if c.stuck && (len(own) != 1 || own[0].Versions[len(own[0].Versions)-1].Gone) {
				t.Errorf("%s, with %s: want one pod that stays Terminating; got %+v", c.file, subject, own)
			}
		}
	}
}

func TestWorkloadsAreReplaced(t *testing.T) {
	for name, replacement := range map[string]string{
		"statefulset-out-of-service": "db#2", "statefulset-waits-for-out-of-service": "db#2", "job-moves-on": "train#2", "job-pod": "train#2",
	} {
		s := load(t, name)
		s.Until += time.Minute // A Job backs off first.
		if result := play(t, launch.Kubernetes, s)[0]; !slices.ContainsFunc(result.Pods, func(p report.Pod) bool { return p.Name == replacement }) {
			t.Errorf("%s has no %s", name, replacement)
		}
	}
}

func TestSettingsReachTheControlPlane(t *testing.T) {
	for _, c := range []struct {
		scenario, pod, setting, value string
		from, to                      time.Duration
	}{
		{"most-nodes-fail", "web", "unhealthy-zone-threshold", "0.8", 7 * time.Second, 32 * time.Second},
		{"most-nodes-fail", "web", "large-cluster-size-threshold", "3", 7 * time.Second, 320 * time.Second},
		{"outage-shorter-than-it-looks", "db", scenario.UnreachableSetting, "10", 80 * time.Second, 100 * time.Second},
		{"job-on-a-dead-node", "train", "node-monitor-grace-period", "20s", 18 * time.Second, 38 * time.Second},
	} {
		s := load(t, "testdata/"+c.scenario+".yaml").Under([]scenario.Setting{{Name: c.setting, Value: c.value}})
		s.Until = max(s.Until, c.to)
		result := play(t, launch.Kubernetes, s)[0]
		if at := evictedAt(result, c.pod); at < c.from || at > c.to {
			t.Errorf("with %s=%s the pod went at %s, want %s to %s", c.setting, c.value, at, c.from, c.to)
		}
	}
}

func TestAScenarioThatCountsNoNodesIsPartOfAHealthyCluster(t *testing.T) {
	s := load(t, "testdata/most-nodes-fail.yaml")
	s.Steps, s.Until = append(s.Steps[1:], scenario.Step{At: 2 * time.Second, Action: scenario.SetNode{Node: "cp"}}), time.Minute
	if at := evictedAt(play(t, launch.Kubernetes, s)[0], "web"); at > s.Until {
		t.Error("web was kept")
	}
}

func TestANodeMayWaitForItsTurn(t *testing.T) {
	scenarios, err := catalog.Load([]string{"testdata/late-turns.yaml"}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	// Which of two nodes comes first is up to chance.
	for range 8 {
		for _, result := range play(t, launch.Kubernetes, scenarios...) {
			versions := result.History.Nodes[len(result.History.Nodes)-1].Versions
			if last := versions[len(versions)-1]; !slices.ContainsFunc(last.Taints, func(t judge.Taint) bool { return t.Effect == "NoExecute" }) {
				t.Errorf("%s: the failed node ends with %+v", result.Name, last.Taints)
			}
		}
	}
}

// Each history is of a node lifecycle with one wrong setting, and is judged by the stock one.
func TestNodeFailureCatchesWrongPacing(t *testing.T) {
	for _, c := range []struct{ scenario, setting, value, want string }{
		{"most-of-a-small-zone", "unhealthy-zone-threshold", "1", "at most 0 of its nodes could be tainted"},
		{"most-of-a-large-zone", "secondary-node-eviction-rate", "0.1", "of its nodes could be tainted"},
		{"half-of-a-small-zone", "node-eviction-rate", "0.01", "was not its one NoExecute failure taint"},
		{"half-of-a-small-zone", "unhealthy-zone-threshold", "0.1", "was not its one NoExecute failure taint"},
	} {
		s := load(t, c.scenario)
		stock := *play(t, launch.Kubernetes, s)[0].History.Conditions.Pacing
		s.Requirements, s.Settings = nil, []scenario.Setting{{Name: c.setting, Value: c.value}}
		h := *play(t, launch.Kubernetes, s)[0].History
		h.Conditions.Pacing = &stock
		findings := judge.Judge(h, judge.Waivers{}).Findings
		if len(findings) == 0 || findings[0].Requirement != oracle.NodeFailure || !strings.Contains(findings[0].Message, c.want) {
			t.Errorf("%s with %s=%s: got %+v, want %q", c.scenario, c.setting, c.value, findings, c.want)
		}
	}
}

func TestAScenarioPaysOnlyForWhatActsInIt(t *testing.T) {
	for name, want := range map[string]kube.Parts{
		"toleration-shortened": 0, "not-ready-node": kube.NodeLifecycle, "job-pod": kube.Jobs | kube.Scheduler, "device-untolerated": kube.Claims,
	} {
		if got := sim.PartsFor([]scenario.Scenario{load(t, name)}, false); got != want {
			t.Errorf("%s gets the parts %b, want %b", name, got, want)
		}
	}
}

func TestExpectTakesEitherTimeOfAFailedNode(t *testing.T) {
	s := load(t, "silent-node")
	for at, taken := range map[time.Duration]bool{330 * time.Second: true, 375 * time.Second: true, 390 * time.Second: true, 350 * time.Second: false, 410 * time.Second: false} {
		s.Expect = []scenario.Expectation{{Pod: "web", At: at}}
		if problems := catalog.Check(s, launch.Rehearse); (len(problems) == 0) != taken {
			t.Errorf("expecting %s: %v", at, problems)
		}
	}
}

func TestAnInterruptEndsALongRun(t *testing.T) {
	s := load(t, "silent-node")
	s.Until = 24 * time.Hour
	ctx, interrupt := context.WithCancel(t.Context())
	time.AfterFunc(10*time.Millisecond, interrupt)
	if results, err := launch.OnSim(launch.Kubernetes)(ctx, []scenario.Scenario{s}, conformance.Options{}); results != nil || err == nil {
		t.Errorf("got a report, and the error %v", err)
	}
}

// An eviction that gives up under a long throttle is all that it takes.
func TestKubernetesLosesAReplacedTimer(t *testing.T) {
	result := play(t, launch.Kubernetes, load(t, "testdata/replaced-timer.yaml"))[0]
	if at := evictedAt(result, "web"); at != 76*time.Second || !slices.Equal(result.Broke(), []oracle.Requirement{oracle.ReplacedTimer}) {
		t.Errorf("web went at %s: %q", at, result.Story())
	}
}

// In each, a timer that was set for one pod deletes a later one of its name.
func TestTimersThatOutliveTheirPodsAreNamed(t *testing.T) {
	for file, want := range map[string]oracle.Requirement{"replaced-timer-hits-a-successor": oracle.ReplacedTimer, "swap-after-the-eviction": oracle.PodIdentity} {
		result := play(t, launch.Kubernetes, load(t, "testdata/"+file+".yaml"))[0]
		if !slices.Contains(result.Broke(), want) || slices.Contains(result.Broke(), oracle.FlappingNode) {
			t.Errorf("%s: want %s: %q", file, want, result.Story())
		}
	}
}
