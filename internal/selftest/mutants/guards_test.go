package mutants

import (
	"encoding/json"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
	"github.com/evictcheck/evictcheck/pkg/oracle"
	"github.com/evictcheck/evictcheck/pkg/scenario"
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

// extender lets each guard answer for the pods that are named after it, so that one wave tries them all.
func extender(guards []guard) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var args extenderv1.ExtenderArgs
		if err := json.NewDecoder(r.Body).Decode(&args); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		result := extenderv1.ExtenderFilterResult{Nodes: args.Nodes, FailedNodes: extenderv1.FailedNodesMap{}}
		for _, g := range guards {
			result.Nodes.Items = slices.DeleteFunc(result.Nodes.Items, func(node corev1.Node) bool {
				if strings.HasPrefix(args.Pod.Name, g.name) && g.blocks(node) {
					result.FailedNodes[node.Name] = "blocked"
				}
				return result.FailedNodes[node.Name] != ""
			})
		}
		_ = json.NewEncoder(w).Encode(result)
	}
}

// namedAfter returns s with its name and its workloads' names led by the guard's.
func namedAfter(g guard, s scenario.Scenario) scenario.Scenario {
	s.Name, s.Steps, s.Expect = g.name+"."+s.Name, slices.Clone(s.Steps), nil
	for i, step := range s.Steps {
		switch a := step.Action.(type) {
		case scenario.CreateDeployment:
			a.Name = g.name + "-" + a.Name
			s.Steps[i].Action = a
		case scenario.CreateDaemonSet:
			a.Name = g.name + "-" + a.Name
			s.Steps[i].Action = a
		}
	}
	return s
}

func TestTheCatalogCatchesWrongShutdownGuards(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a control plane")
	}
	guards := guards()
	var scenarios []scenario.Scenario
	for _, s := range builtin(t) {
		for _, g := range guards {
			if slices.Contains(s.Requirements, string(oracle.ShutdownLoop)) {
				scenarios = append(scenarios, namedAfter(g, s))
			}
		}
	}
	plane, err := launch.Envtest(t.Context(), assets.Options{Version: os.Getenv("K8S_VERSION")},
		envtest.Options{Guard: extender(guards), RequestRate: 200})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := launch.Close(plane); err != nil {
			t.Error(err)
		}
	})
	// No waiver may excuse a workload that does not come back.
	results, err := conformance.Run(t.Context(), plane, scenarios, conformance.Options{Profile: oracle.ProfileCore, Waivers: waiving(t, oracle.ProfileCore)})
	if err != nil {
		t.Fatal(err)
	}

	for _, g := range guards {
		caught := false
		for _, result := range results.Scenarios {
			name, ours := strings.CutPrefix(result.Name, g.name+".")
			if !ours {
				continue
			}
			t.Logf("%s: %s %+v", result.Name, result.Verdict, result.Findings)
			if g.caughtBy == "" && result.Verdict != oracle.Pass {
				t.Errorf("%s did not pass", result.Name)
			}
			caught = caught || name == g.caughtBy && slices.ContainsFunc(result.Findings, func(f oracle.Finding) bool {
				return f.Requirement == oracle.ShutdownLoop && !f.Waived
			})
		}
		if g.caughtBy != "" && !caught {
			t.Errorf("the guard %q was not caught by %s", g.name, g.caughtBy)
		}
	}
}
