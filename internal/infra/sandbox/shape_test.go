package sandbox

import (
	"errors"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
)

func TestAPriorityClassIsAwaitedUntilAdmissionKnowsIt(t *testing.T) {
	withFactory(t, func(t *testing.T, client *fake.Clientset, factory *Factory) {
		s, err := factory.Open(t.Context(), 1)
		if err != nil {
			t.Fatal(err)
		}
		known := time.Now().Add(time.Second)
		client.PrependReactor("create", "pods", func(clienttesting.Action) (bool, runtime.Object, error) {
			return time.Now().Before(known), nil, apierrors.NewForbidden(corev1.Resource("pods"), "probe", errors.New("no PriorityClass was found"))
		})
		err = s.AddPriorityClass(t.Context(), &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "low"}})
		if err != nil || time.Now().Before(known) {
			t.Errorf("it returned %s early, with %v", time.Until(known), err)
		}
	})
}

// The fake ignores a delete of a collection, which is how an API server treats pods that finalizers hold.
func TestCloseTakesOffItsOwnFinalizersAndNoOthers(t *testing.T) {
	withFactory(t, func(t *testing.T, client *fake.Clientset, factory *Factory) {
		s, err := factory.Open(t.Context(), 1)
		if err != nil {
			t.Fatal(err)
		}
		both, theirs := []string{"example.com/backup", "cni.io/address"}, []string{"cni.io/address"}
		cases := []struct {
			meta metav1.ObjectMeta
			want []string
		}{
			{metav1.ObjectMeta{Name: "inside", Namespace: s.Namespace()}, theirs},
			{metav1.ObjectMeta{Name: "outside", Namespace: metav1.NamespaceSystem, Labels: map[string]string{mark.HomeLabel: s.Namespace()}}, theirs},
			{metav1.ObjectMeta{Name: "stranger", Namespace: metav1.NamespaceSystem}, both},
		}
		for _, c := range cases {
			pod := &corev1.Pod{ObjectMeta: c.meta}
			pod.Finalizers = slices.Clone(both)
			s.Shape(&pod.ObjectMeta, &pod.Spec)
			if err := client.Tracker().Add(pod); err != nil {
				t.Fatal(err)
			}
		}
		if err := s.Close(t.Context()); err != nil {
			t.Fatal(err)
		}
		for _, c := range cases {
			pod, err := client.CoreV1().Pods(c.meta.Namespace).Get(t.Context(), c.meta.Name, metav1.GetOptions{})
			if err != nil || !slices.Equal(pod.Finalizers, c.want) {
				t.Errorf("%s has %v, want %v: %v", c.meta.Name, pod.Finalizers, c.want, err)
			}
		}
	})
}
