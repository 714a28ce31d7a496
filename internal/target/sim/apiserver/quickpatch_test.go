package apiserver

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestQuickPatchesAgreeWithTheLibraries(t *testing.T) {
	meta := metav1.ObjectMeta{Name: "a", UID: "u", ResourceVersion: "5"}
	pod := &corev1.Pod{ObjectMeta: meta, Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: "A", Reason: "r"}, {Type: "B"}}}}
	node := &corev1.Node{ObjectMeta: meta, Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: "a"}, {Key: "b"}}}}
	const stamp = `"value":"2000-01-01T00:00:07Z"`
	for _, test := range []struct {
		patch string
		quick bool
	}{
		{`{"metadata":{"uid":"v","resourceVersion":"4"},"status":{"conditions":[{"type":"C","lastTransitionTime":"2000-01-01T00:00:07Z"}]}}`, true},
		{`{"status":{"$setElementOrder/conditions":[{"type":"A"},{"type":"B"},{"type":"C"}],"conditions":[{"type":"C"}]}}`, true},
		{`{"status":{"conditions":[{"type":"C","lastProbeTime":null}]}}`, true},
		{`{"status":{"$setElementOrder/conditions":[{"type":"B"},{"type":"A"},{"type":"C"}],"conditions":[{"type":"C"}]}}`, false},
		{`{"status":{"conditions":[{"type":"A","status":"True"}]}}`, false},
		{`{"status":{"conditions":[{"type":"C","$patch":"delete"}]}}`, false},
		{`{"status":{"conditions":[{"type":"C"}],"phase":"Failed"}}`, false},
		{`{"metadata":null,"status":{"conditions":[{"type":"C"}]}}`, false},
		{`[{"op":"replace","path":"/metadata/resourceVersion","value":"4"},{"op":"add","path":"/spec/taints/1/timeAdded",` + stamp + `}]`, true},
		{`[{"op":"add","path":"/metadata/annotations","value":{}},{"op":"add","path":"/metadata/annotations/a.io~1b~0","value":"{\"c\":1}"}]`, true},
		{`[{"op":"add","path":"/metadata/annotations","value":{}},{"op":"add","path":"/metadata/annotations/a","value":"b"},{"op":"remove","path":"/metadata/annotations/a"}]`, true},
		{`[{"op":"add","path":"/metadata/annotations/a","value":"b"}]`, false},
		{`[{"op":"add","path":"/metadata/annotations","value":{}},{"op":"remove","path":"/metadata/annotations/a"}]`, false},
		{`[{"op":"add","path":"/spec/taints/2/timeAdded",` + stamp + `}]`, false},
		{`[{"op":"test","path":"/spec/taints/0/timeAdded",` + stamp + `}]`, false},
		{`[{"op":"add","path":"/spec/taints/0/timeAdded","value":"soon"}]`, false},
		{`{"spec":{"taints":[{"key":"c","value":null,"effect":"NoExecute","timeAdded":"2000-01-01T00:00:07Z"}]}}`, true},
		{`{"spec":{"taints":null}}`, true},
		{`{"spec":{"taints":[]}}`, true},
		{`{"spec":{"taints":[],"unschedulable":true}}`, false},
		{`{"spec":{"taints":[]},"spec":null}`, false},
		{`{"spec":{}}`, false},
		{`{"metadata":{"resourceVersion":"4"},"spec":{"taints":[{"key":"b","effect":"NoSchedule"}]}}`, true},
		{`{"metadata":{"resourceVersion":"4"},"spec":{"taints":null}}`, true},
		{`{"metadata":{"labels":{"a":"b"}},"spec":{"taints":null}}`, false},
		{`{"metadata":null,"spec":{"taints":null}}`, false},
	} {
		r, old, kind := pods, object(pod), types.StrategicMergePatchType
		if strings.HasPrefix(test.patch, "[") {
			r, old, kind = nodes, node, types.JSONPatchType
		} else if strings.HasPrefix(test.patch, `{"spec"`) {
			r, old, kind = nodes, node, types.MergePatchType
		} else if strings.Contains(test.patch, `"spec"`) {
			r, old = nodes, node
		}
		before := old.DeepCopyObject().(object)
		quick := patchQuickly(old, kind, []byte(test.patch))
		if (quick != nil) != test.quick || !sameObject(old, before) {
			t.Errorf("%s gave %v and left %v", test.patch, quick, old)
		}
		if whole, err := patchWhole(r, old, kind, []byte(test.patch)); quick != nil && (err != nil || !sameObject(quick, whole)) {
			t.Errorf("%s gave %v, want %v, %v", test.patch, quick, whole, err)
		}
	}
}
