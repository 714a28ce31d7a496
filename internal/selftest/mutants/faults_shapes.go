package mutants

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// removalMutants evict the right pod at the right time, in the wrong way.
var removalMutants = []Mutant{
	withGrace("force-deletes", func(int64) int64 { return 0 }),
	withGrace("caps-the-grace-period", func(own int64) int64 { return min(own, 60) }),
	withGrace("gives-at-least-thirty-seconds", func(own int64) int64 { return max(own, 30) }),
	afterDeleting("deletes-again-by-force", func(ctx context.Context, pods typedcorev1.PodInterface, p *corev1.Pod) error {
		return pods.Delete(ctx, p.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &p.UID}})
	}),
	afterDeleting("strips-finalizers", func(ctx context.Context, pods typedcorev1.PodInterface, p *corev1.Pod) error {
		_, err := pods.Patch(ctx, p.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		return err
	}),
	{
		Name: "uses-the-eviction-api", Blame: blame{oracle.DisruptionBudget},
		fault: func(s *seams) {
			s.remove = func(ctx context.Context, c *controller, p *corev1.Pod, options metav1.DeleteOptions) error {
				eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: p.Name, Namespace: p.Namespace}, DeleteOptions: &options}
				return c.client.RESTClient().Post().Namespace(p.Namespace).Resource("pods").Name(p.Name).SubResource("eviction").
					Body(eviction).MaxRetries(c.resends).Do(ctx).Error()
			}
		},
	},
}

func withGrace(name string, grace func(own int64) int64) Mutant {
	return Mutant{Name: name, Blame: blame{oracle.GracefulDeletion}, fault: func(s *seams) {
		s.remove = func(ctx context.Context, c *controller, p *corev1.Pod, options metav1.DeleteOptions) error {
			options.GracePeriodSeconds = new(grace(*p.Spec.TerminationGracePeriodSeconds))
			return plainDelete(ctx, c, p, options)
		}
	}}
}

func afterDeleting(name string, then func(context.Context, typedcorev1.PodInterface, *corev1.Pod) error) Mutant {
	return Mutant{Name: name, Blame: blame{oracle.GracefulDeletion}, fault: func(s *seams) {
		s.remove = func(ctx context.Context, c *controller, p *corev1.Pod, options metav1.DeleteOptions) error {
			if err := plainDelete(ctx, c, p, options); err != nil {
				return err
			}
			return then(ctx, c.client.Pods(p.Namespace), p)
		}
	}}
}

// sparingMutants have a scruple of a drain tool's.
var sparingMutants = []Mutant{
	sparesPods("spares-critical-pods", func(p *corev1.Pod) bool { return p.Spec.Priority != nil && *p.Spec.Priority >= 2_000_000_000 }),
	sparesPods("spares-local-storage", func(p *corev1.Pod) bool {
		return slices.ContainsFunc(p.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil })
	}),
	sparesPods("spares-daemonset-pods", func(p *corev1.Pod) bool {
		return slices.ContainsFunc(p.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == "DaemonSet" })
	}),
	sparesPods("spares-mirror-pods", func(p *corev1.Pod) bool { return p.Annotations[corev1.MirrorPodAnnotationKey] != "" }),
	sparesPods("spares-kube-system", func(p *corev1.Pod) bool { return p.Namespace == metav1.NamespaceSystem }),
	sparesPods("honours-do-not-disrupt", func(p *corev1.Pod) bool { return p.Annotations["karpenter.sh/do-not-disrupt"] == "true" }),
	sparesPods("spares-unready-pods", func(p *corev1.Pod) bool {
		return p.Status.Phase == corev1.PodRunning && slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionFalse
		})
	}),
	sparesNodes("skips-cordoned-nodes", func(n *corev1.Node) bool { return n.Spec.Unschedulable }),
	sparesNodes("skips-control-plane-nodes", func(n *corev1.Node) bool {
		return metav1.HasLabel(n.ObjectMeta, "node-role.kubernetes.io/control-plane")
	}),
	sparesNodes("skips-nodes-under-pressure", func(n *corev1.Node) bool {
		return slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeMemoryPressure && c.Status == corev1.ConditionTrue
		})
	}),
}

func sparesPods(name string, spared func(*corev1.Pod) bool) Mutant {
	return Mutant{Name: name, Blame: tooLate, fault: func(s *seams) {
		s.victims = func(_ *controller, due *pod) []*pod {
			return slices.DeleteFunc([]*pod{due}, func(p *pod) bool { return spared(p.Pod) })
		}
	}}
}

func sparesNodes(name string, spared func(*corev1.Node) bool) Mutant {
	return Mutant{Name: name, Blame: tooLate, fault: func(s *seams) { s.skips = spared }}
}
