package kubelet

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
	"github.com/evictcheck/evictcheck/pkg/oracle"
	"github.com/evictcheck/evictcheck/reference"
)

// oneRealNode gives a real kubelet to the next sandbox that is opened once it is armed.
type oneRealNode struct {
	*envtest.Target
	armed atomic.Bool
}

// realMark marks the history that the real kubelet was in. It is taken out again before judging.
const realMark = "real kubelet"

type marked struct{ *realSandbox }

func (m marked) Doubts() []string { return append(m.realSandbox.Doubts(), realMark) }

func (o *oneRealNode) Open(ctx context.Context, nodes int) (target.Sandbox, error) {
	if !o.armed.Swap(false) {
		return o.Target.Open(ctx, nodes)
	}
	sandbox, err := openReal(ctx, o.Target)
	return marked{sandbox}, err
}

// playOnBoth plays the catalog's shutdown-loop on a real and a simulated kubelet, side by side.
func playOnBoth(t *testing.T, options envtest.Options) map[string]judge.Result {
	plane := &oneRealNode{Target: startControlPlane(t, options)}
	all, err := catalog.Builtin()
	check(t, err)
	loop := all[slices.IndexFunc(all, func(s scenario.Scenario) bool { return s.Name == "shutdown-loop" })]
	loop.Settings = nil // A real kubelet needs a longer grace period than the quick one.
	strict, err := judge.NewWaivers("strict", nil, nil)
	check(t, err)
	player, err := conformance.Start(t.Context(), plane, conformance.Options{})
	check(t, err)
	defer player.Close()

	results := map[string]judge.Result{}
	// As in any run, a machine too busy to tell gets another try.
	for try := 0; try < 3 && len(results) < 2; try++ {
		plane.armed.Store(true)
		played := conformance.Trials(loop, loop)
		check(t, player.Play(t.Context(), played))
		for _, one := range played {
			kubelet, history := "simulated kubelet", one.History
			if i := slices.Index(history.Doubts, realMark); i >= 0 {
				kubelet, history.Doubts = realMark, slices.Delete(history.Doubts, i, i+1)
			}
			result := judge.Judge(history, strict)
			t.Logf("%s: %s %s %+v %+v", kubelet, result.Verdict, result.Reason, result.Findings, result.Loops)
			if _, judged := results[kubelet]; !judged && result.Verdict != judge.Inconclusive {
				results[kubelet] = result
			}
		}
	}
	if len(results) < 2 {
		t.Fatal("every try was inconclusive")
	}
	return results
}

func TestKubernetesLoopsOnBothKubelets(t *testing.T) {
	for kubelet, result := range playOnBoth(t, envtest.Options{}) {
		if len(result.Findings) != 1 || result.Findings[0].Requirement != oracle.ShutdownLoop || len(result.Loops) != 1 {
			t.Errorf("%s: want one shutdown-loop finding, and its loop", kubelet)
		}
	}
}

func TestTheReferenceCuresTheLoopOnBothKubelets(t *testing.T) {
	options := envtest.Options{Subject: target.Evictor{Name: "reference", Run: reference.Run}, Guard: reference.ShutdownGuard()}
	for kubelet, result := range playOnBoth(t, options) {
		if result.Verdict != judge.Pass || !slices.Contains(result.Exercised, oracle.ShutdownLoop) {
			t.Errorf("%s: want a pass that exercises shutdown-loop", kubelet)
		}
	}
}
