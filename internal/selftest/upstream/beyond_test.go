package upstream

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim/kube"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// lastEviction is the NoExecute taint that the first node ends with, or nil.
func lastEviction(h judge.History) *judge.Taint {
	taints := h.Nodes[0].Versions[len(h.Nodes[0].Versions)-1].Taints
	if i := slices.IndexFunc(taints, evicts); i >= 0 {
		return &taints[i]
	}
	return nil
}

func evicts(t judge.Taint) bool { return t.Effect == corev1.TaintEffectNoExecute }

func deleted(p judge.Pod) bool {
	return slices.ContainsFunc(p.Versions, func(v judge.PodVersion) bool { return v.Deleting })
}

func playAlone(t *testing.T, s scenario.Scenario) *conformance.Trial {
	t.Helper()
	one := []scenario.Scenario{s}
	trials, err := bubble.Play(t, kube.Evictors, one, bubble.Options{For: one, Devices: true})
	if err != nil {
		t.Fatal(err)
	}
	return trials[0]
}

// These faults lie beside the evicting of pods, so no requirement about that may be found broken.
func TestNoEvictorIsBlamedForTheRestOfKubernetes(t *testing.T) {
	gone := func(h judge.History) bool { return deleted(h.Pods[0]) }
	shows := map[string]func(judge.History) bool{
		"swapped-as-all-nodes-fail":        gone,
		"restart-while-all-nodes-are-down": nil, // It is a race, which need not show.
		"restart-lifts-taints":             func(h judge.History) bool { return *lastEviction(h).TimeAdded > 10*time.Second },
		"daemon-on-a-node-that-is-back":    func(h judge.History) bool { return len(h.Pods) == 1 },
		"zone-stays-stopped":               func(h judge.History) bool { return lastEviction(h) == nil },
		"orphan-on-a-node-that-is-back":    gone,
		"excluded-zone-ignores-full-stop":  gone,
		"collector-deletes-successor": func(h judge.History) bool {
			return slices.ContainsFunc(h.Pods, func(p judge.Pod) bool {
				return p.Versions[len(p.Versions)-1].Node != scenario.DefaultNode && deleted(p)
			})
		},
		"deleted-nodes-use-up-the-rate": func(h judge.History) bool {
			worker := h.Nodes[slices.IndexFunc(h.Nodes, func(n judge.Node) bool { return n.Name == scenario.DefaultNode })]
			return !slices.ContainsFunc(worker.Versions, func(v judge.NodeVersion) bool {
				return v.At.To < 40*time.Second && slices.ContainsFunc(v.Taints, evicts)
			})
		},
		"device-rule-status-after-finish": func(h judge.History) bool {
			reports := h.TaintRules[0].Reports
			return reports[len(reports)-1].InProgress == metav1.ConditionTrue
		},
	}
	breaks := map[string]oracle.Requirement{
		"rate-of-one-never-resumes":     oracle.NodeFailure,
		"zone-grows-large":              oracle.NodeFailure,
		"device-rule-replaced-in-a-gap": oracle.RuleStatus,
	}
	scenarios, err := catalog.Load([]string{"../../../hack/upstream/beyond"}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range scenarios {
		trial := playAlone(t, s)
		got, shown := trial.Result, shows[s.Name] == nil || shows[s.Name](trial.History)
		if broken := breaks[s.Name]; broken != "" && len(got.Findings) == 1 && got.Findings[0].Requirement == broken {
			continue
		} else if got.Verdict != judge.Pass {
			t.Errorf("%s: %s: %s %v", s.Name, got.Verdict, got.Reason, got.Findings)
		} else if released && (broken != "" || !shown) {
			t.Errorf("%s: the fault does not show", s.Name)
		}
	}
}

func TestANodeThatIsNotCountedDoesNotEndABlackout(t *testing.T) {
	excluded := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"node.kubernetes.io/exclude-disruption": "true"}}}
	trial := playAlone(t, scenario.Scenario{Name: "uncounted", Until: time.Minute, Steps: []scenario.Step{
		{Action: scenario.OnlyNodes{Nodes: []string{"worker", "spare"}}},
		{Action: scenario.SetNode{Node: "spare", Shape: excluded}},
		{Action: scenario.CreatePod{Name: "web", Node: "worker"}},
		{At: 3 * time.Second, Action: scenario.SetNodeReady{Node: "worker", Health: scenario.NotReady}},
	}})
	if got := trial.Result; got.Verdict != judge.Pass || lastEviction(trial.History) != nil {
		t.Errorf("%s: %s %v", got.Verdict, got.Reason, got.Findings)
	}
}

func TestOnlyANewZoneExcusesAZoneThatStaysStopped(t *testing.T) {
	one, err := catalog.Load([]string{"../../../hack/upstream/beyond/zone-stays-stopped.yaml"}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	h := playAlone(t, one[0]).History
	if lastEviction(h) != nil && !released {
		t.Skip("this checkout has mended it")
	}
	mustFail := func(how string, h judge.History) {
		if got := judge.Judge(h, judge.Waivers{}); got.Verdict != judge.Fail || got.Findings[0].Requirement != oracle.NodeFailure {
			t.Errorf("%s: %s %v", how, got.Verdict, got.Findings)
		}
	}
	restarted := h
	restarted.Outages = []judge.Outage{{Killed: 20 * time.Second, Started: 21 * time.Second, Ready: 21 * time.Second, NodeLifecycle: true}}
	mustFail("after a restart of node lifecycle", restarted)
	for i := range h.Nodes[1].Versions {
		h.Nodes[1].Versions[i].Zone = ""
	}
	mustFail("with both nodes in one zone", h)
}
