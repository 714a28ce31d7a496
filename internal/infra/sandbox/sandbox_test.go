package sandbox

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/evictcheck/evictcheck/internal/infra/kubelet"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
)

var reserved = corev1.Taint{Key: "reserved", Effect: corev1.TaintEffectNoSchedule}

func withFactory(t *testing.T, test func(*testing.T, *fake.Clientset, *Factory)) {
	synctest.Test(t, func(t *testing.T) {
		client := fake.NewSimpleClientset()
		// The harness's only pods here are dry runs, which the fake would store.
		client.PrependReactor("create", "pods", func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, nil })
		fleet, err := kubelet.Start(t.Context(), client, kubelet.Options{RunID: "run"})
		if err != nil {
			t.Fatal(err)
		}
		defer fleet.Stop()
		test(t, client, NewFactory(Options{
			Client: client, RunID: "run", Fleet: fleet,
			Labels: map[string]string{"team": "platform"}, ReservedTaints: []corev1.Taint{reserved},
		}))
	})
}

// leftovers lists the namespaces and nodes that exist.
func leftovers(t *testing.T, client *fake.Clientset) (names []string) {
	namespaces, _ := client.CoreV1().Namespaces().List(t.Context(), metav1.ListOptions{})
	for _, namespace := range namespaces.Items {
		names = append(names, namespace.Name)
	}
	nodes, _ := client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	for _, node := range nodes.Items {
		names = append(names, node.Name)
	}
	return names
}

func TestLabelsAndReservedTaints(t *testing.T) {
	withFactory(t, func(t *testing.T, client *fake.Clientset, factory *Factory) {
		s, err := factory.Open(t.Context(), 1)
		if err != nil {
			t.Fatal(err)
		}
		name := s.Nodes()[0]
		node, _ := client.CoreV1().Nodes().Get(t.Context(), name, metav1.GetOptions{})
		// A hostname, zone or OS label would draw the cluster's own workloads.
		want := map[string]string{"team": "platform", mark.RunLabel: "run", mark.NodeLabel: name}
		if !maps.Equal(node.Labels, want) || !slices.Equal(node.Spec.Taints, []corev1.Taint{reserved}) {
			t.Errorf("the node has %v and %v", node.Labels, node.Spec.Taints)
		}

		selector := map[string]string{"app": "web"}
		pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: selector}}
		s.Shape(&pod.ObjectMeta, &pod.Spec)
		if len(pod.Labels) != 3 || len(selector) != 1 || pod.Spec.Tolerations[0].Key != reserved.Key {
			t.Errorf("the pod has %v and %v, and its selector %v", pod.Labels, pod.Spec.Tolerations, selector)
		}

		if err := factory.Close(t.Context()); err != nil || len(leftovers(t, client)) > 0 {
			t.Errorf("Close gave %v and left %v", err, leftovers(t, client))
		}
	})
}

func TestAnOpenThatFailsLeavesNothing(t *testing.T) {
	denied := apierrors.NewForbidden(corev1.Resource("nodes"), "", errors.New("no more nodes"))
	for _, want := range []error{denied, context.Canceled} {
		withFactory(t, func(t *testing.T, client *fake.Clientset, factory *Factory) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			client.PrependReactor("create", "nodes", func(action clienttesting.Action) (bool, runtime.Object, error) {
				second := strings.HasSuffix(action.(clienttesting.CreateAction).GetObject().(*corev1.Node).Name, "-2")
				if second && errors.Is(want, context.Canceled) {
					cancel()
					return false, nil, nil
				}
				return second, nil, denied
			})
			if _, err := factory.Open(ctx, 3); !errors.Is(err, want) || len(leftovers(t, client)) > 0 {
				t.Errorf("Open gave %v and left %v", err, leftovers(t, client))
			}
		})
	}
}

func TestANamespaceThatIsTakenIsLeftAlone(t *testing.T) {
	withFactory(t, func(t *testing.T, client *fake.Clientset, factory *Factory) {
		if err := client.Tracker().Add(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "evictcheck-run-1"}}); err != nil {
			t.Fatal(err)
		}
		if _, err := factory.Open(t.Context(), 1); !apierrors.IsAlreadyExists(err) || len(leftovers(t, client)) != 1 {
			t.Errorf("Open gave %v and left %v", err, leftovers(t, client))
		}
	})
}

func TestOpenWaitsForTheServiceAccountOnly(t *testing.T) {
	for refusal, opens := range map[string]bool{"error looking up service account ns/default": true, "violates policy": false} {
		withFactory(t, func(t *testing.T, client *fake.Clientset, factory *Factory) {
			tries := 0
			client.PrependReactor("create", "pods", func(clienttesting.Action) (bool, runtime.Object, error) {
				tries++
				return tries < 3, nil, apierrors.NewForbidden(corev1.Resource("pods"), "probe", errors.New(refusal))
			})
			if _, err := factory.Open(t.Context(), 0); (err == nil) != opens || err != nil && !strings.Contains(err.Error(), refusal) {
				t.Errorf("after %q, Open gave %v", refusal, err)
			}
		})
	}
}
