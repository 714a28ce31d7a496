package history

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

func TestAHistoryIsBuiltFromSightingsAlone(t *testing.T) {
	hot := []corev1.Taint{{Key: "hot", Effect: corev1.TaintEffectNoExecute}}
	silent := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "gpu-7"}}
	silent.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ml", Name: "db-0", UID: "u", OwnerReferences: []metav1.OwnerReference{{Kind: "StatefulSet", Name: "db", Controller: new(true)}}},
		Spec:       corev1.PodSpec{NodeName: "gpu-7"},
	}
	leaving := pod.DeepCopy()
	leaving.DeletionTimestamp = &metav1.Time{Time: start}
	events := []Event{
		event(-5000, -5000, unknown, PodSeen{Pod: pod}),
		event(-5000, -5000, unknown, Allocated{Claim: "c", Devices: []string{"d/p/gpu"}}),
		event(-5000, -5000, unknown, Reserved{Pod: "u", Claim: "c"}),
		event(0, 0, unknown, NodeSeen{Node: silent}),
		event(1000, 1000, unknown, DeviceSeen{Name: "d/p/gpu", Taints: hot}),
		event(9000, 9000, bySubject, PodSeen{Pod: leaving}),
	}
	watched := Setting{Start: start, End: start.Add(10 * time.Second), Unseen: []oracle.Requirement{oracle.DefaultTolerations}}
	h := Build(watched, events)
	if p, w := h.Pods[0], h.Workloads[0]; !h.Conditions.Shared || p.Label != "ml/db-0" || p.Versions[0].At.To != -5*time.Second ||
		p.Workload != "ml/db" || w.Name != p.Workload || !w.StatefulSet || h.Nodes[0].Health[0].Health != scenario.Silent {
		t.Errorf("%+v", h)
	}
	if found := judge.Judge(h, judge.Waivers{}).Findings; len(found) != 1 || found[0].Requirement != oracle.Untolerated || found[0].Kind != judge.Late {
		t.Errorf("for the device's taint it found %+v", found)
	}
	if found := judge.Judge(Build(watched, append(events, event(1000, 9500, unknown, Queued{}))), judge.Waivers{}).Findings; len(found) != 0 {
		t.Errorf("behind other pods it found %+v", found)
	}
}
