package conformance_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/pkg/oracle"
	"github.com/evictcheck/evictcheck/reference"
)

// stranger is sim passed off as a real cluster, whose subject's rate limit can only be assumed.
type stranger struct{ target.Target }

func (t stranger) Info() target.Info {
	info := t.Target.Info()
	info.Virtual, info.RequestRate = false, target.UsualRate
	return info
}

func runOnStranger(t *testing.T, subject sim.Controller, scenarios ...scenario.Scenario) (results *report.Report, took time.Duration) {
	t.Helper()
	err := bubble.Run(t, subject, bubble.Options{}, func(ctx context.Context, simulated *sim.Target) (err error) {
		started := time.Now()
		results, err = conformance.Run(ctx, stranger{simulated}, scenarios, conformance.Options{Profile: oracle.ProfileStrict})
		took = time.Since(started)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return results, took
}

func limited(subject sim.Controller, qps float32, burst int) sim.Controller {
	return func(ctx context.Context, config *rest.Config) error {
		config.QPS, config.Burst = qps, burst
		return subject(ctx, config)
	}
}

// allAtOnce evicts untolerated pods as Kubernetes does, each in a goroutine of its own, so that all the
// gets come before any patch. It first waits for as long as delay says.
func allAtOnce(delay func(pod string) time.Duration) sim.Controller {
	return func(ctx context.Context, config *rest.Config) error {
		core := kubernetes.NewForConfigOrDie(config).CoreV1()
		unlimited := rest.CopyConfig(config)
		unlimited.QPS = -1
		cache := kubernetes.NewForConfigOrDie(unlimited).CoreV1()
		nodes, err := cache.Nodes().Watch(ctx, metav1.ListOptions{})
		if err != nil {
			return nil // it was stopped
		}
		defer nodes.Stop()
		var evicting sync.WaitGroup
		defer evicting.Wait()
		evict := func(pod corev1.Pod) {
			select {
			case <-ctx.Done():
			case <-time.After(delay(pod.Name)):
			}
			pods := core.Pods(pod.Namespace)
			_, _ = pods.Get(ctx, pod.Name, metav1.GetOptions{})
			mark := `{"status":{"conditions":[{"type":"DisruptionTarget","status":"True"}]}}`
			_, _ = pods.Patch(ctx, pod.Name, types.StrategicMergePatchType, []byte(mark), metav1.PatchOptions{}, "status")
			_ = pods.Delete(ctx, pod.Name, metav1.DeleteOptions{})
		}
		seen, taints := map[types.UID]bool{}, map[string]int{}
		for event := range nodes.ResultChan() {
			node, ok := event.Object.(*corev1.Node)
			if !ok || taints[node.Name] == len(node.Spec.Taints) {
				continue
			}
			taints[node.Name] = len(node.Spec.Taints)
			pods, err := cache.Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node.Name})
			if err != nil {
				break
			}
			for _, pod := range pods.Items {
				if !seen[pod.UID] && slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
					return !slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == "" || t.Key == taint.Key })
				}) {
					seen[pod.UID] = true
					evicting.Go(func() { evict(pod) })
				}
			}
		}
		<-ctx.Done()
		return nil
	}
}

func onTime(string) time.Duration { return 0 }

func drainOf(pods int) scenario.Scenario {
	s := scenario.Scenario{Name: fmt.Sprint("drain-of-", pods), Until: 6 * time.Second}
	for i := range pods {
		s.Steps = append(s.Steps, scenario.Step{Action: scenario.CreatePod{Name: fmt.Sprint("web-", i), Node: scenario.DefaultNode}})
	}
	taint := scenario.AddTaint{Node: scenario.DefaultNode, Taint: scenario.Taint{Key: "drain", Effect: corev1.TaintEffectNoExecute}}
	s.Steps = append(s.Steps, scenario.Step{At: 2 * time.Second, Action: taint})
	return s
}

func TestACrowdedNodeWaitsForTheRateLimitAndNoLonger(t *testing.T) {
	sparing := func(pod string) time.Duration {
		if strings.HasSuffix(pod, "99") {
			return time.Hour
		}
		return 0
	}
	late := func(string) time.Duration { return 5 * time.Second }
	for name, c := range map[string]struct {
		subject sim.Controller
		pods    int
		verdict judge.Verdict
		endsBy  time.Duration
	}{
		"as Kubernetes":         {limited(allAtOnce(onTime), 20, 30), 500, judge.Pass, 82 * time.Second},
		"the reference":         {limited(reference.Run, 20, 30), 500, judge.Pass, 82 * time.Second},
		"at client-go's limit":  {limited(allAtOnce(onTime), 5, 10), 500, judge.Pass, 330 * time.Second},
		"sparing five":          {limited(allAtOnce(sparing), 20, 30), 500, judge.Fail, 86 * time.Second},
		"sparing five, quickly": {allAtOnce(sparing), 500, judge.Fail, 7 * time.Second},
		"late on a small node":  {limited(allAtOnce(late), 20, 30), 10, judge.Fail, 7 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			results, _ := runOnStranger(t, c.subject, drainOf(c.pods))
			got := results.Scenarios[0]
			if got.Verdict != c.verdict || got.Attempts != 1 || got.History.End > c.endsBy {
				t.Errorf("got %s (%s) on attempt %d, after %s", got.Verdict, got.Reason, got.Attempts, got.History.End)
			}
			if strings.HasPrefix(name, "sparing") && (len(got.Findings) != 1 || len(got.Findings[0].Pods()) != 5) {
				t.Errorf("got %d findings, want one with the five pods", len(got.Findings))
			}
		})
	}
}

func TestASlowSubjectPassesInCompany(t *testing.T) {
	all, err := catalog.Load(nil, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		burst, attempts int
		scenarios       []scenario.Scenario
	}{
		"the catalog":                 {10, 1, all},
		"generated scenarios":         {10, 1, generate.Batch(generate.Options{RealTime: true, Restarts: true}, 1, 0, 40)},
		"a burst that hides the rate": {100, 2, all},
	} {
		t.Run(name, func(t *testing.T) {
			results, took := runOnStranger(t, limited(reference.Run, 5, c.burst), c.scenarios...)
			t.Log("it took", took)
			for _, got := range results.Scenarios {
				// Faults that share a wave can leave too thin a margin, which takes a second try.
				rough := slices.ContainsFunc(c.scenarios, func(s scenario.Scenario) bool {
					return s.Name == got.Name && slices.ContainsFunc(s.Steps, scenario.Is[scenario.WriteFault])
				})
				if got.Verdict != judge.Skipped && (got.Verdict != judge.Pass || got.Attempts > c.attempts && !rough) {
					t.Errorf("%s is %s on attempt %d: %s%v", got.Name, got.Verdict, got.Attempts, got.Reason, messages(got.Findings))
				}
			}
		})
	}
}

func TestALateSubjectGetsNoSecondTry(t *testing.T) {
	var calls, turn sync.Mutex
	count := 0
	for name, delay := range map[string]func(string) time.Duration{
		"always": func(string) time.Duration { return 5 * time.Second },
		"now and then": func(string) time.Duration {
			calls.Lock()
			defer calls.Unlock()
			count++
			return time.Duration(count%3/2) * 5 * time.Second
		},
		"with one worker": func() func(string) time.Duration {
			var free time.Time
			return func(string) time.Duration {
				turn.Lock()
				defer turn.Unlock()
				free = time.Now().Add(max(time.Until(free), 0) + 5*time.Second)
				return time.Until(free)
			}
		}(),
	} {
		t.Run(name, func(t *testing.T) {
			results, took := runOnStranger(t, limited(allAtOnce(delay), 20, 30), drainOf(3), drainOf(4), drainOf(5))
			t.Log("it took", took)
			for _, got := range results.Scenarios {
				if got.Verdict != judge.Fail || got.Attempts != 1 {
					t.Errorf("%s is %s (%s) on attempt %d", got.Name, got.Verdict, got.Reason, got.Attempts)
				}
			}
		})
	}
}

func messages(findings []judge.Finding) (all []string) {
	for _, f := range findings {
		all = append(all, f.Message)
	}
	return all
}

// slowToCreate takes 10 ms over each pod, as a client at 100 requests a second does.
type slowToCreate struct{ target.Target }

type slowSandbox struct{ target.Sandbox }

func (t slowToCreate) Open(ctx context.Context, nodes int) (target.Sandbox, error) {
	sandbox, err := t.Target.Open(ctx, nodes)
	return slowSandbox{sandbox}, err
}

func (s slowSandbox) Shape(meta *metav1.ObjectMeta, spec *corev1.PodSpec) {
	time.Sleep(10 * time.Millisecond)
	s.Sandbox.Shape(meta, spec)
}

func TestCreatingACrowdMayTakeItsTime(t *testing.T) {
	var results *report.Report
	err := bubble.Run(t, reference.Run, bubble.Options{}, func(ctx context.Context, simulated *sim.Target) (err error) {
		results, err = conformance.Run(ctx, slowToCreate{simulated}, []scenario.Scenario{drainOf(500)}, conformance.Options{})
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	if got := results.Scenarios[0]; got.Verdict != judge.Pass {
		t.Errorf("got %s: %s", got.Verdict, got.Reason)
	}
}
