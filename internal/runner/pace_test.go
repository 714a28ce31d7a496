package runner

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/pkg/oracle"
	"github.com/evictcheck/evictcheck/pkg/scenario"
)

// drained is a scenario whose pods are all evicted at 1 s.
func drained(pods int) entrant {
	s := scenario.Scenario{Until: 5 * time.Second}
	for i := range pods {
		s.Steps = append(s.Steps, scenario.Step{Action: scenario.CreatePod{Name: fmt.Sprint("pod-", i), Node: "worker"}})
	}
	taint := scenario.AddTaint{Node: "worker", Taint: scenario.Taint{Key: "drain", Effect: corev1.TaintEffectNoExecute}}
	s.Steps = append(s.Steps, scenario.Step{At: time.Second, Action: taint})
	return enter(&Played{Scenario: s}, oracle.MinSlack)
}

func TestPacingKeepsASubjectWithinItsRate(t *testing.T) {
	table := pace(slices.Repeat([]entrant{drained(1)}, 100), target.Info{})
	slices.Sort(table.starts)
	for i := range len(table.starts) - 10 {
		if took, least := table.starts[i+10]-table.starts[i], 10*evictionCost*time.Second/target.UsualRate; took < least {
			t.Fatalf("ten evictions in %s, which takes a subject %s", took, least)
		}
	}
	if table.backlog != 0 {
		t.Errorf("backlog %s", table.backlog)
	}
}

func TestABurstInOneScenarioIsReportedAsBacklog(t *testing.T) {
	// 50 evictions and a stamp are 201 requests: 30 at once, and the rest at 20 a second.
	if got, want := pace([]entrant{drained(50)}, target.Info{}).backlog, 8550*time.Millisecond; got.Round(time.Millisecond) != want {
		t.Errorf("backlog %s, want %s", got, want)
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
	waves := intoWaves([]entrant{drained(1), drained(50), drained(1)}, target.Info{})
	if len(waves) != 2 || len(waves[0].members) != 2 || waves[0].backlog != 0 {
		t.Errorf("got %+v", waves)
	}
}
