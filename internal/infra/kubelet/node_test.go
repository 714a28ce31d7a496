package kubelet

import (
	"errors"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

func TestANewNodeIsReadyAndUntainted(t *testing.T) {
	inWorld(t, func(w world) {
		w.wantReady(corev1.ConditionTrue, "")
		if taints := w.object().Spec.Taints; len(taints) > 0 {
			w.Errorf("it has %v", taints)
		}
		if _, err := w.fleet.Register(w.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: testNode}}); !apierrors.IsAlreadyExists(err) {
			w.Errorf("registering a name that is taken gave %v", err)
		}
	})
}

func TestAnIdleNodeOnlyRenewsItsLease(t *testing.T) {
	inWorld(t, func(w world) {
		w.pass(testGrace)
		if got := w.requests(func() { w.pass(testGrace) }); !slices.Equal(got, slices.Repeat([]string{"update leases"}, 4)) {
			w.Errorf("in one grace period it sent %v", got)
		}
		w.wantDoubt("")
		got := w.requests(func() {
			w.check(w.node.Delete(w.Context()))
			w.pass(time.Minute)
		})
		if !slices.Equal(got, []string{"delete nodes", "delete leases"}) {
			w.Errorf("from its deletion on it sent %v", got)
		}
		w.wantDoubt("")
	})
}

func TestOnlyALongGapInHeartbeatsIsDoubted(t *testing.T) {
	for outage, want := range map[time.Duration]string{testGrace / 2: "", testGrace: "sent no heartbeat"} {
		inWorld(t, func(w world) {
			w.pass(testGrace)
			until := time.Now().Add(outage)
			w.react("*", "leases", func(clienttesting.Action) (bool, runtime.Object, error) {
				return time.Now().Before(until), nil, errors.New("down")
			})
			w.pass(time.Minute)
			w.wantDoubt(want)
			lease, err := w.client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(w.Context(), testNode, metav1.GetOptions{})
			if w.check(err); time.Since(lease.Spec.RenewTime.Time) > testGrace/4 {
				w.Error("heartbeats did not resume")
			}
		})
	}
}

func TestBeingTakenForUnreachableIsMendedAndDoubted(t *testing.T) {
	inWorld(t, func(w world) {
		w.editNode(func(node *corev1.Node) { readyOf(node).Status = corev1.ConditionUnknown })
		w.wantReady(corev1.ConditionTrue, "")
		w.wantDoubt("was taken for unreachable")
	})
}

func TestHealthKeepsTheConditionsOfOthers(t *testing.T) {
	inWorld(t, func(w world) {
		w.editNode(func(node *corev1.Node) {
			node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: "KernelDeadlock"})
		})
		w.check(w.node.SetHealth(w.Context(), scenario.NotReady))
		w.wantReady(corev1.ConditionFalse, "container runtime is down")
		if !slices.ContainsFunc(w.object().Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == "KernelDeadlock" }) {
			w.Error("a condition was lost")
		}
	})
}
