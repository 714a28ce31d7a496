package cluster

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
)

const (
	// reservedTaint shares its key with no label, or an autoscaler might build a node to match the pair.
	reservedTaint = "evictcheck.io/simulated"
)

// prefix begins the name of every object of a run that is not inside one of its namespaces.
func prefix(runID string) string { return "evictcheck-" + runID }

func (t *Target) meta(name string) metav1.ObjectMeta {
	labels := map[string]string{mark.RunLabel: t.info.RunID}
	maps.Copy(labels, t.options.Labels)
	return metav1.ObjectMeta{Name: name, Labels: labels}
}

func reservedTaints() []corev1.Taint {
	return []corev1.Taint{{Key: reservedTaint, Effect: corev1.TaintEffectNoSchedule}}
}

func shapeNamespace(namespace *corev1.Namespace) {
	namespace.Labels["pod-security.kubernetes.io/enforce"] = "restricted"
}

func shapeNode(node *corev1.Node) {
	node.Labels[mark.UncountedLabel] = "true"
	node.Labels[corev1.LabelNodeExcludeBalancers] = "true"
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, "cluster-autoscaler.kubernetes.io/scale-down-disabled", "true")
	// No taint stops a pod that tolerates them all, but lack of room does. The
	// run's bare pods name their node, and so bypass the scheduler.
	none := resource.MustParse("0")
	node.Status.Capacity = corev1.ResourceList{corev1.ResourceCPU: none, corev1.ResourceMemory: none, corev1.ResourcePods: none}
}

// sampleNode is like the Nodes that the run makes.
func (t *Target) sampleNode() *corev1.Node {
	node := &corev1.Node{ObjectMeta: t.meta(prefix(t.info.RunID) + "-1-1"), Spec: corev1.NodeSpec{Taints: reservedTaints()}}
	node.Labels[mark.NodeLabel] = node.Name
	shapeNode(node)
	return node
}

// shapePod holds a pod to the run's Nodes, and a workload's pod to its Nodes'
// names, which no autoscaler can give a new node.
func (t *Target) shapePod(_ *metav1.ObjectMeta, spec *corev1.PodSpec) {
	if spec == nil {
		return
	}
	if spec.NodeSelector == nil {
		spec.NodeSelector = map[string]string{}
	}
	spec.NodeSelector[mark.RunLabel] = t.info.RunID

	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return
	}
	var byName []corev1.NodeSelectorTerm
	required := spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	for _, term := range required.NodeSelectorTerms {
		for _, byLabel := range term.MatchExpressions {
			for _, name := range byLabel.Values {
				byName = append(byName, corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{
					{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{name}},
				}})
			}
		}
	}
	required.NodeSelectorTerms = byName
}

func dryRun() metav1.CreateOptions { return metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}} }
