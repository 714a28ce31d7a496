package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/evictcheck/evictcheck/internal/history"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// shapedPod returns the pod that a step asks for, having made what it needs beside it.
func (p *player) shapedPod(ctx context.Context, a scenario.CreatePod, node string) (*corev1.Pod, error) {
	pod := &corev1.Pod{}
	if a.Shape != nil {
		pod = a.Shape.DeepCopy()
	}
	pod.Name, pod.Spec.NodeName, pod.Spec.Tolerations = a.Name, node, slices.Clone(a.Tolerations)
	if home := p.sandbox.Namespace(); pod.Namespace != "" {
		pod.Name = home + "." + a.Name
		metav1.SetMetaDataLabel(&pod.ObjectMeta, mark.HomeLabel, home)
	}
	if a.DisruptionBudget {
		metav1.SetMetaDataLabel(&pod.ObjectMeta, mark.BudgetLabel, a.Name)
		if err := p.sandbox.AddBudget(ctx, budgetFor(pod)); err != nil {
			return nil, refusedShape(err, "a PodDisruptionBudget")
		}
	}
	if a.Shape != nil {
		if err := cmp.Or(p.settlePriority(ctx, &pod.Spec), p.settleOwners(ctx, pod), moveStatus(pod)); err != nil {
			return nil, err
		}
		// How such a pod goes is judged too, so the scenario outlasts its eviction.
		p.lively = p.lively || len(pod.Finalizers) > 0 || pod.Spec.TerminationGracePeriodSeconds != nil
	}
	return p.complete(p.sandbox, pod), nil
}

// budgetFor has the status that the disruption controller would give it.
func budgetFor(pod *corev1.Pod) *policyv1.PodDisruptionBudget {
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name, Generation: 1},
		Spec: policyv1.PodDisruptionBudgetSpec{
			MinAvailable: new(intstr.FromInt32(1)),
			Selector:     &metav1.LabelSelector{MatchLabels: map[string]string{mark.BudgetLabel: pod.Name}},
		},
		Status: policyv1.PodDisruptionBudgetStatus{ObservedGeneration: 1, ExpectedPods: 1, DesiredHealthy: 1, CurrentHealthy: 1},
	}
	unready := func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status != corev1.ConditionTrue }
	if cmp.Or(pod.Status.Phase, corev1.PodRunning) != corev1.PodRunning || slices.ContainsFunc(pod.Status.Conditions, unready) {
		budget.Status.CurrentHealthy = 0
	}
	return budget
}

// settlePriority gives a pod both a class and that class's priority, which is all that admission accepts.
func (p *player) settlePriority(ctx context.Context, spec *corev1.PodSpec) error {
	if value, builtIn := scenario.SystemPriorities[spec.PriorityClassName]; builtIn {
		spec.Priority = &value
		return nil
	}
	if spec.Priority == nil || (*spec.Priority == 0 && spec.PriorityClassName == "") {
		return nil
	}
	spec.PriorityClassName = cmp.Or(spec.PriorityClassName, fmt.Sprint("priority-", *spec.Priority))
	return p.sandbox.AddPriorityClass(ctx, &schedulingv1.PriorityClass{
		ObjectMeta: metav1.ObjectMeta{Name: spec.PriorityClassName}, Value: *spec.Priority, PreemptionPolicy: spec.PreemptionPolicy,
	})
}

// settleOwners points an owner of kind Node at the pod's own, and gives any other a UID.
func (p *player) settleOwners(ctx context.Context, pod *corev1.Pod) error {
	for i := range pod.OwnerReferences {
		owner := &pod.OwnerReferences[i]
		if owner.Kind != "Node" {
			owner.UID = cmp.Or(owner.UID, types.UID(p.sandbox.Namespace()+"-"+owner.Kind+"-"+owner.Name))
			continue
		}
		node, err := p.target.Client().CoreV1().Nodes().Get(ctx, pod.Spec.NodeName, metav1.GetOptions{})
		if err != nil {
			return err
		}
		owner.Name, owner.UID = node.Name, node.UID
	}
	return nil
}

// moveStatus leaves the status for the kubelet to report, since the API drops that of a new pod.
func moveStatus(pod *corev1.Pod) error {
	status := pod.Status
	if pod.Status = (corev1.PodStatus{}); history.Finished(status.Phase) {
		status.Phase = "" // the step ends its containers
	}
	if status.NominatedNodeName, status.ExtendedResourceClaimStatus = "", nil; reflect.ValueOf(status).IsZero() {
		return nil
	}
	text, err := json.Marshal(status)
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, mark.StatusAnnotation, string(text))
	return err
}

// nominate says where a pod is to go once there is room, as a scheduler does when it preempts.
func (p *player) nominate(ctx context.Context, name, node string) error {
	return p.withLivePod(ctx, name, func(pod *corev1.Pod) error {
		pod.Status.NominatedNodeName = p.nodes[node].apiName
		_, err := p.podClient().UpdateStatus(ctx, pod, metav1.UpdateOptions{})
		return err
	})
}

// refusedShape turns a policy's refusal, or an API that the cluster lacks, into a skip.
func refusedShape(err error, what string) error {
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		return unsupported("the cluster refuses " + what + ": " + err.Error())
	}
	return err
}

// release takes off the finalizers that would keep a deleted pod's name taken. Others' are left where others may write.
func (p *player) release(ctx context.Context, name string) error {
	return p.withPod(ctx, name, func(pod *corev1.Pod) error {
		pod.Finalizers = slices.DeleteFunc(pod.Finalizers, func(name string) bool { return !p.info.Shared || mark.Inert(name) })
		_, err := p.podClient().Update(ctx, pod, metav1.UpdateOptions{})
		return err
	})
}

// setNode takes back what an earlier setNode gave the node, and gives it the new shape.
func (p *player) setNode(ctx context.Context, a scenario.SetNode) error {
	node, nodes := p.nodes[a.Node], p.target.Client().CoreV1().Nodes()
	old, shape := cmp.Or(node.shape, &corev1.Node{}), cmp.Or(a.Shape, &corev1.Node{})
	node.shape = shape
	edit := func(write func(context.Context, *corev1.Node, metav1.UpdateOptions) (*corev1.Node, error), change func(*corev1.Node)) error {
		return untilNoConflict(func() error {
			current, err := nodes.Get(ctx, node.apiName, metav1.GetOptions{})
			if err != nil {
				return err
			}
			change(current)
			sent := time.Now()
			written, err := write(ctx, current, metav1.UpdateOptions{})
			if err == nil && written.ResourceVersion != current.ResourceVersion {
				p.did(history.Wrote{UID: written.UID, Version: written.ResourceVersion}, sent)
			}
			return err
		})
	}
	err := edit(nodes.Update, func(current *corev1.Node) {
		current.Labels, current.Annotations = swapped(current.Labels, old.Labels, shape.Labels), swapped(current.Annotations, old.Annotations, shape.Annotations)
		current.Spec.Unschedulable, current.Spec.ProviderID = shape.Spec.Unschedulable, cmp.Or(current.Spec.ProviderID, shape.Spec.ProviderID)
	})
	if err != nil || (reflect.ValueOf(old.Status).IsZero() && reflect.ValueOf(shape.Status).IsZero()) {
		return refusedShape(err, "the node's shape")
	}
	return edit(nodes.UpdateStatus, func(current *corev1.Node) {
		status, bootID := &current.Status, current.Status.NodeInfo.BootID
		status.NodeInfo = *shape.Status.NodeInfo.DeepCopy()
		status.NodeInfo.BootID = bootID
		for _, ended := range old.Status.Conditions {
			setNodeCondition(status, corev1.NodeCondition{Type: ended.Type, Status: corev1.ConditionFalse})
		}
		for _, condition := range shape.Status.Conditions {
			setNodeCondition(status, condition)
		}
	})
}

func swapped(current, old, given map[string]string) map[string]string {
	result := map[string]string{}
	maps.Copy(result, current)
	for key := range old {
		delete(result, key)
	}
	maps.Copy(result, given)
	return result
}

func setNodeCondition(status *corev1.NodeStatus, condition corev1.NodeCondition) {
	now := metav1.Now().Rfc3339Copy()
	condition.LastHeartbeatTime, condition.LastTransitionTime = now, now
	status.Conditions = append(slices.DeleteFunc(status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == condition.Type }), condition)
}
