package hunt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/reference"
)

// podsNamed has a scenario for each name, in which a pod of that name should be left alone.
func podsNamed(names ...string) Source {
	return func(first, count int) (batch []scenario.Scenario) {
		for _, name := range names[first : first+count] {
			steps := []scenario.Step{{Action: scenario.CreatePod{Name: name, Node: scenario.DefaultNode}}}
			batch = append(batch, scenario.Scenario{Name: name, Steps: steps, Until: time.Minute})
		}
		return batch
	}
}

func TestOneBubbleNeverRunsTwoControllers(t *testing.T) {
	var running atomic.Int32
	s := &Virtual{T: t, Controller: func(ctx context.Context, cfg *rest.Config) error {
		defer running.Add(-1)
		if running.Add(1) > 1 {
			t.Error("two run at once")
		}
		return reference.Run(ctx, cfg)
	}}
	if !s.TryAll(podsNamed("a", "b", "c", "d", "e"), 5, 2) || s.Result().Scenarios != 5 {
		t.Errorf("judged %d: %+v", s.Result().Scenarios, s.Result().Counterexamples)
	}
}

// overtaken holds the bubble that has the pod "slow" until another has reached "last". So they do run side by side.
func overtaken(meet func(name string) (guilty bool)) func() func(*corev1.Pod) bool {
	reached := make(chan struct{})
	announce := sync.OnceFunc(func() { close(reached) })
	return func() func(*corev1.Pod) bool {
		return func(pod *corev1.Pod) bool {
			switch pod.Name {
			case "slow":
				<-reached
			case "last":
				announce()
			}
			return meet(pod.Name)
		}
	}
}

func TestBatchesAreReviewedInOrderWhicheverEndsFirst(t *testing.T) {
	names := []string{"a", "slow", "b", "guilty", "c", "last", "d"}
	var played []string
	s := &Virtual{T: t, Bubbles: 2, Controller: deleting(overtaken(func(name string) bool { return name == "slow" || name == "guilty" }))}
	s.Playing = func(scenarios []scenario.Scenario) { played = append(played, scenarios[0].Name) }
	if !s.TryAll(podsNamed(names...), len(names), 2) || s.Result().Scenarios != len(names) {
		t.Fatalf("judged %d: %+v", s.Result().Scenarios, s.Result().Counterexamples)
	}
	if len(played) == 0 || played[0] != "slow" {
		t.Errorf("the failure that was pursued first is not the first: %q", played)
	}
}

func TestAFaultIsPinnedOnItsOwnBubble(t *testing.T) {
	var held sync.Mutex
	held.Lock()
	for want, fault := range map[string]func(){
		"panicked": func() { panic("boom") },
		"leaks":    func() { go func() { select {} }() },
		"hangs":    held.Lock,
	} {
		t.Run(want, func(t *testing.T) {
			names := []string{"a", "slow", "b", "last", "c", "d", "e", "f"}
			s := &Virtual{T: t, Bubbles: 2, Controller: deleting(overtaken(func(name string) bool {
				if name == "last" {
					fault()
				}
				return false
			}))}
			if want == "hangs" {
				s.Cluster.HangTimeout = 2 * time.Second
			}
			sound, found := s.TryAll(podsNamed(names...), len(names), 1), s.Result().Counterexamples
			if sound || len(found) != 1 || !strings.Contains(fmt.Sprint(found[0].Fault), want) || !found[0].Repeatable {
				t.Fatalf("found %+v", found)
			}
			if got := found[0].Scenarios; len(got) != 1 || got[0].Name != "last" || s.Result().Scenarios != slices.Index(names, "last") {
				t.Errorf("blamed %+v after %d scenarios", got, s.Result().Scenarios)
			}
			if stacks := found[0].Fault.Error(); want != "panicked" && strings.Count(stacks, "synctest bubble") != 1 {
				t.Errorf("want the one goroutine to blame, got:\n%s", stacks)
			}
		})
	}
}

func TestAnInterruptAtAnyPointLeavesOneScenarioInTheFileThatIsTold(t *testing.T) {
	for _, plays := range []int{2, 3, 6} {
		ctx, interrupt := context.WithCancel(t.Context())
		s := &Virtual{T: t, Controller: mutant(t, "sets-no-disruption-condition"), Options: Options{Dir: t.TempDir()}}
		s.Playing = func([]scenario.Scenario) {
			if plays--; plays == 0 {
				interrupt()
			}
		}
		err := s.explore(ctx, func(first, count int) []scenario.Scenario { return generate.Batch(generate.Options{}, 1, first, count) },
			5, 5, func(time.Duration) bool { return true })
		interrupt()
		found := s.Result().Counterexamples
		if !errors.Is(err, context.Canceled) || len(found) != 1 || found[0].File == "" || len(found[0].Scenarios) != 1 {
			t.Fatalf("%v: found %+v", err, found)
		}
		if saved := load(t, found[0].File); len(saved) != 1 || len(saved[0].Steps) != len(found[0].Scenarios[0].Steps) {
			t.Errorf("saved %+v, and told of %+v", saved, found[0].Scenarios)
		}
	}
}
