package cluster

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
)

const podsPerPage = 500

// checkStrays rules out workload scenarios if someone else's pod could be
// scheduled onto their Nodes, which unlike the others have room for pods. The fence
// would keep it off them, but a scheduler may go on choosing a Node that it was refused.
func (t *Target) checkStrays(ctx context.Context) error {
	node := t.sampleNode()
	options := metav1.ListOptions{LabelSelector: "!" + mark.RunLabel, Limit: podsPerPage}
	for {
		var page *corev1.PodList
		if err := persist(ctx, func(ctx context.Context) (err error) {
			page, err = t.client.CoreV1().Pods(corev1.NamespaceAll).List(ctx, options)
			return err
		}); err != nil {
			return fmt.Errorf("listing pods: %w", err)
		}
		if i := slices.IndexFunc(page.Items, func(pod corev1.Pod) bool { return mayStray(pod, node) }); i >= 0 {
			t.mayStrayIn(fmt.Sprintf("a pod like %s/%s, which tolerates NoSchedule taints and requests no CPU or memory, could be scheduled onto this scenario's Nodes",
				page.Items[i].Namespace, page.Items[i].Name))
			return nil
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return nil
		}
	}
}

// mayStray reports whether the pod, or one that its owner makes like it, fits a Node that has no CPU or memory.
func mayStray(pod corev1.Pod, node *corev1.Node) bool {
	spec := pod.Spec
	owner := metav1.GetControllerOf(&pod)
	if spec.NodeName != "" && (owner == nil || owner.Kind == "Node") {
		return false // it never meets the scheduler again
	}
	spec.NodeName = ""
	requests := func(r corev1.ResourceRequirements) bool {
		return !r.Requests.Cpu().IsZero() || !r.Requests.Memory().IsZero()
	}
	if (spec.Resources != nil && requests(*spec.Resources)) ||
		slices.ContainsFunc(slices.Concat(spec.Containers, spec.InitContainers), func(c corev1.Container) bool { return requests(c.Resources) }) {
		return false
	}
	return follows(spec, node) && !slices.ContainsFunc(spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
		_, labelled := node.Labels[c.TopologyKey]
		return c.WhenUnsatisfiable == corev1.DoNotSchedule && !labelled
	})
}
