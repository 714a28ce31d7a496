package runner

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
)

// drained is a scenario whose pods are all evicted at 1 s.
func drained(pods int) entrant {
	s := scenario.Scenario{Until: 5 * time.Second}
	for i := range pods {
		s.Steps = append(s.Steps, scenario.Step{Action: scenario.CreatePod{Name: fmt.Sprint("pod-", i), Node: "worker"}})
	}
	taint := scenario.AddTaint{Node: "worker", Taint: scenario.Taint{Key: "drain", Effect: corev1.TaintEffectNoExecute}}
	s.Steps = append(s.Steps, scenario.Step{At: time.Second, Action: taint})
	return enter(&Played{Scenario: s}, judge.MinSlack)
}

func TestPacingKeepsASubjectWithinItsRate(t *testing.T) {
	for _, rate := range []float64{5, 10, 20, 50} {
		wave, left := pace(slices.Repeat([]entrant{drained(1)}, 100), target.Info{RequestRate: rate})
		slices.Sort(wave.starts)
		// Each scenario takes an eviction and a stamp, from a bucket that holds a second and a half of the rate.
		const cost = judge.EvictionCost + 1
		var owed float64
		for i, start := range wave.starts {
			owed = max(owed-rate*(start-wave.starts[max(i-1, 0)]).Seconds(), 0) + cost
			if owed > 1.5*rate {
				t.Fatalf("at %g a second, %g requests are owed at %s", rate, owed, start)
			}
		}
		if took := wave.starts[len(wave.starts)-1].Seconds(); len(left) > 0 || took > 2*100*cost/rate {
			t.Errorf("at %g a second, it takes %gs and leaves %d over", rate, took, len(left))
		}
	}
}

func TestScenariosShareARestartAsFarAsTheRateAllows(t *testing.T) {
	restarting := drained(1).Scenario
	restarting.Steps = slices.Insert(restarting.Steps, 1, scenario.Step{At: time.Second, Action: scenario.RestartController{Down: time.Second}})
	for rate, want := range map[float64]int{5: 4, 10: 2, 20: 1} {
		if waves := intoWaves(slices.Repeat([]entrant{enter(&Played{Scenario: restarting}, judge.MinSlack)}, 4), target.Info{RequestRate: rate}); len(waves) != want {
			t.Errorf("at %g a second: %d waves, want %d", rate, len(waves), want)
		}
	}
}

func TestWavesStayWithinTheTargetsNodes(t *testing.T) {
	var sizes []int
	for _, wave := range intoWaves(slices.Repeat([]entrant{drained(1)}, 7), target.Info{MaxNodes: 4}) {
		sizes = append(sizes, len(wave.members))
	}
	if want := []int{3, 3, 1}; !slices.Equal(sizes, want) {
		t.Errorf("waves of %v, want %v: the canary needs a node too", sizes, want)
	}
}

func TestABurstGetsAWaveOfItsOwn(t *testing.T) {
	waves := intoWaves([]entrant{drained(1), drained(500), drained(1)}, target.Info{})
	if len(waves) != 2 || len(waves[0].members) != 2 {
		t.Errorf("got %d waves, with %d in the first", len(waves), len(waves[0].members))
	}
}

func TestALoopIsPlayedAloneIfTheSubjectCannotKeepUp(t *testing.T) {
	loop := drained(0).Scenario
	loop.Steps = slices.Insert(loop.Steps, 0, scenario.Step{Action: scenario.CreateDeployment{Name: "web", Replicas: 1, Nodes: []string{"worker"}, SetNodeName: true}})
	for rate, want := range map[float64]int{5: 2, 20: 2, 50: 1} {
		if waves := intoWaves([]entrant{drained(1), enter(&Played{Scenario: loop}, judge.MinSlack), drained(1)}, target.Info{RequestRate: rate}); len(waves) != want {
			t.Errorf("at %g a second: %d waves, want %d", rate, len(waves), want)
		}
	}
}
