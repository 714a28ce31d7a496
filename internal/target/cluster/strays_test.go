package cluster

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestWhichPodsMayStray(t *testing.T) {
	node := &corev1.Node{Spec: corev1.NodeSpec{Taints: reservedTaints()}}
	for name, c := range map[string]struct {
		change func(*corev1.Pod)
		want   bool
	}{
		"tolerates NoSchedule and requests nothing": {func(*corev1.Pod) {}, true},
		"unowned and waiting":                       {func(p *corev1.Pod) { p.OwnerReferences, p.Spec.NodeName = nil, "" }, true},
		"unowned and bound":                         {func(p *corev1.Pod) { p.OwnerReferences = nil }, false},
		"static":                                    {func(p *corev1.Pod) { p.OwnerReferences[0].Kind = "Node" }, false},
		"tolerates nothing":                         {func(p *corev1.Pod) { p.Spec.Tolerations = nil }, false},
		"selects a label":                           {func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{corev1.LabelOSStable: "linux"} }, false},
		"requests memory": {func(p *corev1.Pod) {
			p.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1Mi")}
		}, false},
		"must spread over hosts": {func(p *corev1.Pod) {
			p.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.DoNotSchedule}}
		}, false},
	} {
		pod := corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Controller: new(true)}}},
			Spec: corev1.PodSpec{
				NodeName: "real", Containers: []corev1.Container{{}},
				Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}},
			},
		}
		if c.change(&pod); mayStray(pod, node) != c.want {
			t.Errorf("%s: want %t", name, c.want)
		}
	}
}
