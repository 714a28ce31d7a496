package generate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// The shapes are reasons for which a drain tool or a descheduler spares a pod. Scenarios share them.
var (
	podShapes = []*corev1.Pod{
		{Spec: corev1.PodSpec{PriorityClassName: "system-node-critical"}},
		{Spec: corev1.PodSpec{Priority: new(int32(1_000_000))}},
		{Spec: corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever}},
		{Spec: corev1.PodSpec{HostNetwork: true}},
		{Spec: corev1.PodSpec{TerminationGracePeriodSeconds: new(int64(0))}},
		mounting(corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}),
		mounting(corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/var/log"}}),
		mounting(corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}),
		ownedBy("apps/v1", "DaemonSet"), ownedBy("apps/v1", "StatefulSet"), ownedBy("apps/v1", "ReplicaSet"), ownedBy("batch/v1", "Job"),
		annotated("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"), annotated("karpenter.sh/do-not-disrupt", "true"),
		{Status: corev1.PodStatus{Phase: corev1.PodPending}},
		{Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse}}}},
	}
	// These need a node, and a name that no other step uses.
	loneShapes = []*corev1.Pod{
		{Spec: corev1.PodSpec{TerminationGracePeriodSeconds: new(int64(600))}},
		{ObjectMeta: metav1.ObjectMeta{Finalizers: []string{"example.com/hold"}}},
		{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem}},
		annotated(corev1.MirrorPodAnnotationKey, "static"),
	}
	nodeShapes = []*corev1.Node{
		{Spec: corev1.NodeSpec{Unschedulable: true}},
		{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"node-role.kubernetes.io/control-plane": ""}}},
		{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}}},
		{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionTrue}}}},
	}
)

func mounting(source corev1.VolumeSource) *corev1.Pod {
	return &corev1.Pod{Spec: corev1.PodSpec{Volumes: []corev1.Volume{{Name: "data", VolumeSource: source}}}}
}

func ownedBy(apiVersion, kind string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: "owner", Controller: new(true)}}}}
}

func annotated(key, value string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{key: value}}}
}

// shape gives some finished scenarios' pods and nodes a shape. None moves a deadline, so the steps stay as they were planned.
func (a *author) shape(s scenario.Scenario) scenario.Scenario {
	if !a.Shapes || !a.chance(30) {
		return s
	}
	uses := map[string]int{}
	for _, step := range s.Steps {
		uses[scenario.PartsOf(step.Action).Pod]++
	}
	for i, step := range s.Steps {
		pod, ok := step.Action.(scenario.CreatePod)
		if !ok {
			continue
		}
		switch lone := uses[pod.Name] == 1 && pod.Node != ""; {
		// A subject may ask again and again to evict a protected pod, which over hours would be slow.
		case lone && s.Until < 100*Margin && a.chance(15):
			pod.DisruptionBudget = true
		case lone && a.chance(35):
			// Neither a refusal nor a claim reaches outside the scenario's namespace, and a mirror pod may have no claim.
			pod.Shape = oneOf(a.dice, loneShapes...)
			mirror := metav1.HasAnnotation(pod.Shape.ObjectMeta, corev1.MirrorPodAnnotationKey)
			if (pod.Shape.Namespace != "" && len(a.world.Refusals)+len(pod.Claims) > 0) || (mirror && len(pod.Claims) > 0) {
				pod.Shape = nil
			}
		default:
			pod.Shape = oneOf(a.dice, podShapes...)
		}
		s.Steps[i].Action = pod
	}
	if a.chance(35) {
		s.Steps = slices.Insert(s.Steps, 1, scenario.Step{At: s.Steps[0].At, Action: scenario.SetNode{Node: a.style.nodes[0], Shape: oneOf(a.dice, nodeShapes...)}})
	}
	return s
}
