package hunt

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/pkg/oracle"
	"github.com/evictcheck/evictcheck/reference"
)

// deleting is the reference, except that it also deletes each new pod for which guilty holds.
func deleting(newJudge func() (guilty func(*corev1.Pod) bool)) sim.Controller {
	return func(ctx context.Context, cfg *rest.Config) error {
		go func() { _ = reference.Run(ctx, cfg) }()
		core, guilty := kubernetes.NewForConfigOrDie(cfg).CoreV1(), newJudge()
		pods, err := core.Pods("").Watch(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for event := range pods.ResultChan() {
			if pod, ok := event.Object.(*corev1.Pod); ok && event.Type == watch.Added && guilty(pod) {
				_ = core.Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{})
			}
		}
		return nil
	}
}

// searchAmong plays a scenario for each name, in which a pod of that name should be left alone.
func searchAmong(t *testing.T, controller sim.Controller, names ...string) Counterexample {
	var batch []scenario.Scenario
	for i, name := range names {
		steps := []scenario.Step{{At: time.Duration(i) * time.Second, Action: scenario.CreatePod{Name: name, Node: scenario.DefaultNode}}}
		batch = append(batch, scenario.Scenario{Name: name, Steps: steps, Until: time.Minute})
	}
	s := &Virtual{T: t, Controller: controller}
	s.Try(batch)
	found := s.Result().Counterexamples
	if len(found) == 0 || found[0].Requirement != oracle.NoCollateral {
		t.Fatalf("found %+v", found)
	}
	return found[0]
}

func TestFailureThatNeedsCompanyKeepsOnlyWhatItNeeds(t *testing.T) {
	mixesNamespaces := deleting(func() func(*corev1.Pod) bool {
		seen := map[string]int{}
		return func(pod *corev1.Pod) bool { seen[pod.Name]++; return seen[pod.Name] > 1 }
	})
	c := searchAmong(t, mixesNamespaces, "a", "twin", "b", "c", "d", "twin", "e")
	if !c.Repeatable || len(c.Scenarios) != 2 || c.Scenarios[0].Name != "twin" || c.Scenarios[1].Name != "twin" {
		t.Errorf("got %+v", c)
	}
}

func TestFailureThatNeverRepeatsIsStillReported(t *testing.T) {
	var spent atomic.Bool
	once := deleting(func() func(*corev1.Pod) bool {
		return func(pod *corev1.Pod) bool { return pod.Name == "b" && !spent.Swap(true) }
	})
	if c := searchAmong(t, once, "a", "b"); c.Repeatable || c.Origin != "b" || len(c.Findings) != 1 {
		t.Errorf("got %+v", c)
	}
}
