package plane

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/dynamic-resource-allocation/resourceslice"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/infra/sleep"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
	"github.com/evictcheck/evictcheck/internal/target/sim/kube"
)

const statusDelay = 8 * time.Second

// slowStatus holds up the status of a rule that is named "slow", as a slow webhook would.
type slowStatus struct{ next http.RoundTripper }

func (s slowStatus) RoundTrip(request *http.Request) (*http.Response, error) {
	if strings.HasSuffix(request.URL.Path, ".slow/status") {
		_ = sleep.For(request.Context(), statusDelay) // If it is cut short, so is the request.
	}
	return s.next.RoundTrip(request)
}

// These faults lie beyond what the rule judges, so each has a test of its own, which passes while Kubernetes has the fault.
func TestFaultsBeyondTheRule(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a control plane")
	}
	subject := target.Evictor{Name: "imported", Run: func(ctx context.Context, cfg *rest.Config) error {
		cfg = rest.CopyConfig(cfg)
		cfg.Wrap(func(next http.RoundTripper) http.RoundTripper { return slowStatus{next} })
		return kube.Evictors(ctx, cfg)
	}}
	plane, err := launch.Envtest(t.Context(), assets.Options{Version: launch.SimVersion()},
		envtest.Options{Subject: subject, Replaces: []envtest.Job{envtest.TaintEviction, envtest.DeviceEviction}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := launch.Close(plane); err != nil {
			t.Error(err)
		}
	})
	t.Run("scheduler", func(t *testing.T) { schedulerFeedsATaintedClaim(t, plane) })
	t.Run("status", func(t *testing.T) { slowStatusHoldsUpEvictions(t, plane) })
	t.Run("helper", func(t *testing.T) { helperResetsTimeAdded(t, plane) })
	t.Run("lease", func(t *testing.T) { editedLeaseKeepsADeadNodeReady(t, plane) })
}

func playOn(t *testing.T, plane target.Target, until time.Duration, steps ...scenario.Step) *conformance.Trial {
	t.Helper()
	session, err := conformance.Start(t.Context(), plane, conformance.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	trials := conformance.Trials(scenario.Scenario{Name: "beyond", Steps: steps, Until: until})
	if err := session.Play(t.Context(), trials); err != nil || len(trials[0].History.Doubts) > 0 {
		t.Fatal(err, trials[0].History.Doubts)
	}
	return trials[0]
}

var hot = scenario.Taint{Key: "hot", Effect: corev1.TaintEffectNoExecute}

func using(claim, name string) scenario.CreatePod {
	return scenario.CreatePod{Name: name, Node: scenario.DefaultNode, Claims: []string{claim}}
}

func schedulerFeedsATaintedClaim(t *testing.T, plane target.Target) {
	// The first pod is slow to stop, so on any cluster the claim would stay allocated.
	first := using("shared", "first")
	first.Shape = &corev1.Pod{Spec: corev1.PodSpec{TerminationGracePeriodSeconds: new(int64(60))}}
	trial := playOn(t, plane, 12*time.Second,
		scenario.Step{Action: scenario.AllocateClaim{Name: "shared", Devices: []string{"gpu"}, ByScheduler: true}},
		scenario.Step{Action: first},
		scenario.Step{At: 4 * time.Second, Action: scenario.TaintDevice{Device: "gpu", Taint: hot}},
		scenario.Step{At: 7 * time.Second, Action: using("shared", "second")},
		scenario.Step{At: 9 * time.Second, Action: using("shared", "third")})
	for _, pod := range trial.Result.Pods {
		if pod.EvictedAt == nil {
			t.Errorf("%s was not bound and evicted: %s", pod.Pod, pod.Why)
		} else {
			t.Logf("%s was bound, and evicted at %s", pod.Pod, pod.EvictedAt.Round(100*time.Millisecond))
		}
	}
}

func slowStatusHoldsUpEvictions(t *testing.T, plane target.Target) {
	const tainted = 2 * time.Second
	trial := playOn(t, plane, statusDelay+4*time.Second,
		scenario.Step{Action: scenario.AllocateClaim{Name: "train", Devices: []string{"gpu"}}},
		scenario.Step{Action: using("train", "train")},
		scenario.Step{At: time.Second, Action: scenario.SetTaintRule{Name: "slow", Device: "unused", Taint: hot}},
		scenario.Step{At: tainted, Action: scenario.TaintDevice{Device: "gpu", Taint: hot}})
	at := trial.Result.Pods[0].EvictedAt
	if at == nil || *at < statusDelay {
		t.Fatalf("the pod did not wait for the status of an unrelated rule: %+v", trial.Result)
	}
	t.Logf("due at %s, evicted at %s", tainted, at.Round(100*time.Millisecond))
}

func helperResetsTimeAdded(t *testing.T, plane target.Target) {
	const driver = "helper.evictcheck.io"
	publishing := func(devices ...string) *resourceslice.DriverResources {
		var slice resourceslice.Slice
		for _, name := range devices {
			slice.Devices = append(slice.Devices, resourcev1.Device{Name: name, Taints: []resourcev1.DeviceTaint{
				{Key: "first", Effect: resourcev1.DeviceTaintEffectNoExecute}, {Key: "second", Effect: resourcev1.DeviceTaintEffectNoExecute},
			}})
		}
		return &resourceslice.DriverResources{Pools: map[string]resourceslice.Pool{"pool": {AllNodes: true, Slices: []resourceslice.Slice{slice}}}}
	}
	published := func(devices int) (taints []resourcev1.DeviceTaint) {
		err := wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, 20*time.Second, true, func(ctx context.Context) (bool, error) {
			list, err := plane.Client().ResourceV1().ResourceSlices().List(ctx, metav1.ListOptions{FieldSelector: "spec.driver=" + driver})
			if err == nil && len(list.Items) == 1 && len(list.Items[0].Spec.Devices) == devices {
				taints = list.Items[0].Spec.Devices[0].Taints
			}
			return taints != nil, err
		})
		if err != nil {
			t.Fatal(err)
		}
		return taints
	}
	helper, err := resourceslice.StartController(t.Context(), resourceslice.Options{DriverName: driver, KubeClient: plane.Client(), Resources: publishing("gpu")})
	if err != nil {
		t.Fatal(err)
	}
	defer helper.Stop()
	before := published(1)
	time.Sleep(3 * time.Second)
	helper.Update(publishing("gpu", "gpu-2"))
	after := published(2)
	first, second := after[0].TimeAdded.Sub(before[0].TimeAdded.Time), after[1].TimeAdded.Sub(before[1].TimeAdded.Time)
	if t.Logf("timeAdded moved by %s on the first taint, and by %s on the second", first, second); first == 0 || second != 0 {
		t.Error("want only the first to have moved")
	}
}

// Two nodes report once and never again. They differ only in that one's Lease is then annotated.
func editedLeaseKeepsADeadNodeReady(t *testing.T, plane target.Target) {
	ctx, grace := t.Context(), scenario.Quick().GracePeriod
	nodes, leases := plane.Client().CoreV1().Nodes(), plane.Client().CoordinationV1().Leases(corev1.NamespaceNodeLease)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ready := func(name string) bool {
		node, err := nodes.Get(ctx, name, metav1.GetOptions{})
		must(err)
		return node.Status.Conditions[0].Status == corev1.ConditionTrue
	}
	var edited *coordinationv1.Lease
	for _, name := range []string{"untouched", "edited"} {
		meta := metav1.ObjectMeta{Name: name}
		status := corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.Now()}}}
		_, err := nodes.Create(ctx, &corev1.Node{ObjectMeta: meta, Status: status}, metav1.CreateOptions{})
		must(err)
		edited, err = leases.Create(ctx, &coordinationv1.Lease{ObjectMeta: meta, Spec: coordinationv1.LeaseSpec{RenewTime: new(metav1.NowMicro())}}, metav1.CreateOptions{})
		must(err)
	}
	time.Sleep(grace / 2)
	edited.Annotations = map[string]string{"note": "backed up"}
	_, err := leases.Update(ctx, edited, metav1.UpdateOptions{})
	must(err)
	must(wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 5*grace, true, func(context.Context) (bool, error) { return !ready("untouched"), nil }))
	if time.Sleep(2 * grace); !ready("edited") {
		t.Error("the node whose Lease was edited was found dead")
	}
}
