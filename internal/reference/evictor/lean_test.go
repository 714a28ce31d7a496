package evictor

import (
	"bytes"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func realisticPod(t testing.TB) (pod corev1.Pod) {
	text, err := os.ReadFile("../../../hack/scale/pod.yaml")
	if err == nil {
		err = yaml.UnmarshalStrict(text, &pod)
	}
	if err != nil {
		t.Fatal(err)
	}
	return pod
}

func managing(fields string) metav1.ManagedFieldsEntry {
	return metav1.ManagedFieldsEntry{Manager: "kubectl", FieldsV1: metav1.NewFieldsV1(fields)}
}

func TestLeanPodsKeepWhatIsRead(t *testing.T) {
	// Names of growing length move each message across the sizes at which its length takes another byte.
	for _, length := range []int{0, 1, 60, 100, 127, 128, 20_000} {
		at := metav1.Unix(1e9, 0)
		full := realisticPod(t)
		want := corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Name: strings.Repeat("a", length), Namespace: full.Namespace, UID: "uid", ResourceVersion: "7",
				CreationTimestamp: at, DeletionTimestamp: &at, ManagedFields: []metav1.ManagedFieldsEntry{managing(`{"f:spec":{"f:nodeName":{}}}`)},
			},
			Spec:   corev1.PodSpec{NodeName: strings.Repeat("b", length), Tolerations: []corev1.Toleration{tolerate("a", 5), forever("b")}},
			Status: corev1.PodStatus{Conditions: full.Status.Conditions, StartTime: &at},
		}
		labels := full.Labels
		full.ObjectMeta, full.Spec.NodeName, full.Spec.Tolerations, full.Status.StartTime = want.ObjectMeta, want.Spec.NodeName, want.Spec.Tolerations, &at
		full.Labels = labels
		full.ManagedFields = append([]metav1.ManagedFieldsEntry{managing(`{"f:status":{}}`)}, want.ManagedFields...)

		position := metav1.ListMeta{ResourceVersion: "9", Continue: "next"}
		data, err := (&corev1.PodList{ListMeta: position, Items: []corev1.Pod{full, full}}).Marshal()
		if err != nil {
			t.Fatal(err)
		}
		var got leanPodList
		if err := got.Unmarshal(data); err != nil {
			t.Fatal(err)
		}
		// A later decoding takes the same buffer, which the first must not have held on to.
		if err := new(leanPodList).Unmarshal(bytes.ReplaceAll(data, []byte("f:spec"), []byte("f:none"))); err != nil {
			t.Fatal(err)
		}
		equal(t, "list", corev1.PodList{ListMeta: position, Items: []corev1.Pod{want, want}}, got.PodList)
		// A pod that was cut short could pass for one with no tolerations.
		if err := new(leanPodList).Unmarshal(data[:len(data)-1]); err == nil {
			t.Error("a truncated list was decoded")
		}
	}
}

func BenchmarkDecodePod(b *testing.B) {
	data, err := new(realisticPod(b)).Marshal()
	if err != nil {
		b.Fatal(err)
	}
	for name, decode := range map[string]func() error{
		"whole": func() error { return new(corev1.Pod).Unmarshal(data) },
		"lean":  func() error { return new(leanPod).Unmarshal(data) },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := decode(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
