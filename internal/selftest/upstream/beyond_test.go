package upstream

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim/kube"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// lastEviction is the NoExecute taint that the first node ends with, or nil.
func lastEviction(h judge.History) *judge.Taint {
	taints := h.Nodes[0].Versions[len(h.Nodes[0].Versions)-1].Taints
	if i := slices.IndexFunc(taints, func(t judge.Taint) bool { return t.Effect == corev1.TaintEffectNoExecute }); i >= 0 {
		return &taints[i]
	}
	return nil
}

// These are faults of Kubernetes' other controllers, which an evictor cannot help.
func TestNoEvictorIsBlamedForTheRestOfKubernetes(t *testing.T) {
	gone := func(h judge.History) bool {
		return slices.ContainsFunc(h.Pods[0].Versions, func(v judge.PodVersion) bool { return v.Deleting })
	}
	shows := map[string]func(judge.History) bool{
		"swapped-as-all-nodes-fail":        gone,
		"restart-while-all-nodes-are-down": nil, // It is a race, which need not show.
		"restart-lifts-taints":             func(h judge.History) bool { return *lastEviction(h).TimeAdded > 10*time.Second },
		"daemon-on-a-node-that-is-back":    func(h judge.History) bool { return len(h.Pods) == 1 },
		"zone-stays-stopped":               func(h judge.History) bool { return lastEviction(h) == nil },
		"orphan-on-a-node-that-is-back":    gone,
	}
	scenarios, err := catalog.Load([]string{"../../../hack/upstream/beyond"}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range scenarios {
		one := []scenario.Scenario{s}
		trials, err := bubble.Play(t, kube.TaintEviction, one, bubble.Options{For: one})
		if err != nil {
			t.Fatal(err)
		}
		if got := trials[0].Result; got.Verdict != judge.Pass {
			t.Errorf("%s: %s: %s %v", s.Name, got.Verdict, got.Reason, got.Findings)
		}
		if shown := shows[s.Name]; shown != nil && released && !shown(trials[0].History) {
			t.Errorf("%s: the fault does not show", s.Name)
		}
	}
}

func TestOnlyANewZoneExcusesAZoneThatStaysStopped(t *testing.T) {
	one, err := catalog.Load([]string{"../../../hack/upstream/beyond/zone-stays-stopped.yaml"}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	trials, err := bubble.Play(t, kube.TaintEviction, one, bubble.Options{For: one})
	if err != nil {
		t.Fatal(err)
	}
	h := trials[0].History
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
