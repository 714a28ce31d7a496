package kubelet

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

var drain = corev1.Taint{Key: "drain", Effect: corev1.TaintEffectNoExecute}

func terminate(pod *corev1.Pod) {
	pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = new(metav1.Now()), new(int64(30))
}

func TestAPodRunsAndGoesInOneRequestEach(t *testing.T) {
	inWorld(t, func(w world) {
		w.createPod("web")
		w.wantPod("web", "Pending")
		if got := w.requests(func() { w.pass(2 * reaction) }); !slices.Equal(got, []string{"update pods"}) {
			w.Errorf("starting a pod took %v", got)
		}
		w.wantPod("web", "Running")

		uid := w.pod("web").UID
		w.editPod("web", terminate)
		if got := w.requests(func() { w.pass(2 * reaction) }); !slices.Equal(got, []string{"delete pods"}) {
			w.Fatalf("removing a pod took %v", got)
		}
		if got := w.client.Actions()[0].(clienttesting.DeleteAction).GetDeleteOptions(); *got.Preconditions.UID != uid || *got.GracePeriodSeconds != 0 {
			w.Errorf("the pod was deleted with %v", got)
		}
		if len(w.node.pods) > 0 {
			w.Error("the kubelet remembers a pod that is gone")
		}
	})
}

func TestOtherPodsAreLeftAlone(t *testing.T) {
	inWorld(t, func(w world) {
		w.createPod("foreign", func(p *corev1.Pod) { p.Labels[mark.RunLabel] = "another" })
		w.createPod("elsewhere", func(p *corev1.Pod) { p.Spec.NodeName = "real" })
		w.createPod("unbound", func(p *corev1.Pod) { p.Spec.NodeName = "" })
		w.node.Shutdown()
		w.pass(time.Second)
		for _, name := range []string{"foreign", "elsewhere", "unbound"} {
			if w.fleet.FinishPod(w.Context(), "ns", name, corev1.PodFailed) == nil {
				w.Errorf("%s was finished", name)
			}
			w.wantPod(name, "Pending")
		}
	})
}

func TestAdmission(t *testing.T) {
	inWorld(t, func(w world) {
		w.createPod("just-before")
		w.setTaints(drain, corev1.Taint{Key: "other", Effect: corev1.TaintEffectNoSchedule})
		w.createPod("untolerated")
		w.createPod("tolerated", func(p *corev1.Pod) {
			p.Spec.Tolerations = []corev1.Toleration{{Key: "drain", Operator: corev1.TolerationOpExists, TolerationSeconds: new(int64(0))}}
		})
		w.pass(reaction)
		w.createPod("taint-was-gone")
		w.setTaints()
		w.pass(reaction)
		w.wantPod("just-before", "Running")
		w.wantPod("untolerated", "Failed TaintToleration")
		w.wantPod("tolerated", "Running")
		w.wantPod("taint-was-gone", "Running")
	})
}

func TestShutdownAndBoot(t *testing.T) {
	for _, cancelled := range []bool{false, true} {
		inWorld(t, func(w world) {
			bootID := w.object().Status.NodeInfo.BootID
			w.createPod("running")
			w.createPod("done")
			w.check(w.fleet.FinishPod(w.Context(), "ns", "done", corev1.PodSucceeded))
			w.pass(time.Second)

			w.node.Shutdown()
			w.pass(time.Second)
			w.wantReady(corev1.ConditionFalse, "node is shutting down")
			w.createPod("arriving")
			w.check(w.node.Boot(w.Context(), cancelled))
			w.wantReady(corev1.ConditionTrue, "")
			w.createPod("after")
			w.pass(time.Second)

			w.wantPod("running", "Failed Terminated")
			w.wantPod("done", "Succeeded")
			w.wantPod("arriving", "Failed NodeShutdown")
			w.wantPod("after", "Running")
			if same := w.object().Status.NodeInfo.BootID == bootID; same != cancelled {
				w.Errorf("cancelled is %t, but that the boot id stayed is %t", cancelled, same)
			}
		})
	}
}

func TestAShutdownEndsPodsBothWays(t *testing.T) {
	for minor, first := range map[uint]string{cleanExitMinor - 1: "Failed Terminated", cleanExitMinor: "Succeeded"} {
		inWorld(t, func(w world) {
			w.fleet.options.Minor = minor
			for _, name := range []string{"first", "second"} {
				w.createPod(name, func(p *corev1.Pod) { p.Spec.Containers = []corev1.Container{{Name: PauseContainer}} })
				w.pass(time.Second)
			}
			w.node.Shutdown()
			w.pass(time.Second)
			w.wantPod("first", first)
			w.wantPod("second", "Failed Terminated")
			if !slices.ContainsFunc(w.pod("first").Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonTerminationByKubelet }) {
				w.Error("the first pod lacks DisruptionTarget")
			}
		})
	}
}

func TestASilentKubeletCatchesUp(t *testing.T) {
	inWorld(t, func(w world) {
		w.createPod("evicted")
		w.createPod("marked")
		w.pass(time.Second)
		w.check(w.node.SetHealth(w.Context(), scenario.Silent))
		w.createPod("arriving")
		w.editPod("evicted", terminate)
		w.editPod("marked", func(p *corev1.Pod) {
			setCondition(p, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse})
			setCondition(p, corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue})
		})
		if got := w.requests(func() { w.pass(time.Minute) }); len(got) > 0 {
			w.Errorf("a silent kubelet sent %v", got)
		}
		w.check(w.node.SetHealth(w.Context(), scenario.Ready))
		w.pass(time.Second)
		w.wantPod("arriving", "Running")
		w.wantPod("evicted", "gone")
		marked := w.pod("marked")
		if !isReady(marked) || !slices.ContainsFunc(marked.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.DisruptionTarget }) {
			w.Errorf("want it Ready again, with the condition that another wrote: %v", marked.Status.Conditions)
		}
		w.wantDoubt("")
	})
}

func TestAFailingWriteIsRetriedAndDoubted(t *testing.T) {
	inWorld(t, func(w world) {
		until := time.Now().Add(5 * time.Second)
		w.react("update", "pods", func(clienttesting.Action) (bool, runtime.Object, error) {
			return time.Now().Before(until), nil, apierrors.NewTooManyRequests("busy", 0)
		})
		w.createPod("web", func(p *corev1.Pod) {
			p.GenerateName, p.OwnerReferences = "web-", []metav1.OwnerReference{{Kind: "ReplicaSet"}}
		})
		w.pass(7 * time.Second)
		w.wantPod("web", "Running")
		w.wantDoubt("could not write to pod web: busy")
		w.wantDoubt("to report on a workload's pod")
	})
}
