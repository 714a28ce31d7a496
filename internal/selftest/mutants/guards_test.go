package mutants

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim/kube"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

type guard struct {
	name   string
	blocks func(corev1.Node) bool
	// caughtBy is a catalog scenario that must fail; a sound guard has none, and fails none.
	caughtBy string
}

func readiness(node corev1.Node) corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition
		}
	}
	return corev1.NodeCondition{}
}

func shuttingDown(node corev1.Node) bool {
	return strings.Contains(readiness(node).Message, "node is shutting down")
}

func guards() []guard {
	var blocked sync.Map
	return []guard{
		{name: "sound", blocks: shuttingDown},
		{name: "forever", caughtBy: "shutdown-loop", blocks: func(node corev1.Node) bool {
			if shuttingDown(node) {
				blocked.Store(node.Name, true)
			}
			_, once := blocked.Load(node.Name)
			return once
		}},
		{name: "unready", caughtBy: "not-ready-is-not-shutdown", blocks: func(node corev1.Node) bool {
			return readiness(node).Status != corev1.ConditionTrue
		}},
	}
}

func (g guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var args extenderv1.ExtenderArgs
	if err := json.NewDecoder(r.Body).Decode(&args); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	result := extenderv1.ExtenderFilterResult{Nodes: args.Nodes, FailedNodes: extenderv1.FailedNodesMap{}}
	result.Nodes.Items = slices.DeleteFunc(result.Nodes.Items, func(node corev1.Node) bool {
		if g.blocks(node) {
			result.FailedNodes[node.Name] = "blocked"
		}
		return result.FailedNodes[node.Name] != ""
	})
	_ = json.NewEncoder(w).Encode(result)
}

func TestTheCatalogCatchesWrongShutdownGuards(t *testing.T) {
	for i, g := range guards() {
		caught := false
		for _, s := range about(t, oracle.ShutdownLoop) {
			// No waiver may excuse a workload that does not come back. The guard is new, since every cluster has the same names.
			played, err := bubble.Play(t, kube.TaintEviction, []scenario.Scenario{s}, bubble.Options{Guard: guards()[i], Waivers: waiving(t, oracle.ProfileCore)})
			if err != nil {
				t.Fatal(err)
			}
			result := played[0].Result
			if g.caughtBy == "" && result.Verdict != judge.Pass {
				t.Errorf("%s did not pass with a sound guard: %+v", s.Name, result)
			}
			caught = caught || s.Name == g.caughtBy && slices.ContainsFunc(result.Findings, func(f judge.Finding) bool {
				return f.Requirement == oracle.ShutdownLoop && !f.Waived
			})
		}
		if g.caughtBy != "" && !caught {
			t.Errorf("the guard %q was not caught by %s", g.name, g.caughtBy)
		}
	}
}
