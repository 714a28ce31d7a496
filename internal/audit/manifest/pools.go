package manifest

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
)

// poolMakers are the ends of the API groups in whose resources a list named taints is one for new nodes.
var poolMakers = []string{"karpenter.sh", "eksctl.io", "kops.k8s.io", "cluster.x-k8s.io", "machine.openshift.io", "kubeadm.k8s.io", "container.cnrm.cloud.google.com"}

// poolsIn finds the patterns from which tainted nodes are made.
func (t typeMeta) poolsIn(object *yaml.Node, name string) (pools []*Node) {
	group, _, _ := strings.Cut(t.apiVersion, "/")
	if !slices.ContainsFunc(poolMakers, func(maker string) bool { return strings.HasSuffix(group, maker) }) {
		return nil
	}
	search(object, func(n *yaml.Node, at trail) bool {
		pool := &Node{Pool: true, Labels: map[string]string{}, StartUp: poolTaints(peek(n, "startupTaints"))}
		if pool.Taints = append(poolTaints(peek(n, "taints")), poolTaints(peek(n, "taint"))...); len(pool.Taints)+len(pool.StartUp) == 0 || len(pools) == maxListed {
			return true
		}
		labels := []*yaml.Node{peek(n, "labels"), peek(n, "nodeLabels"), peek(peek(n, "metadata"), "labels")}
		if at.field(1) == "template" {
			labels = append(labels, peek(peek(at[len(at)-1].from, "metadata"), "labels"))
		}
		for _, some := range labels {
			for key, value := range entries(some) {
				pool.Labels[key.Value] = value.Value
			}
		}
		if group == "karpenter.sh" {
			pool.Labels["karpenter.sh/nodepool"] = name
		}
		pools = append(pools, pool)
		return false
	})
	return pools
}

// poolTaints reads the forms that these tools take: a taint's fields, "key=value:Effect", and a mapping from key to "value:Effect".
func poolTaints(n *yaml.Node) (taints []corev1.Taint) {
	add := func(key, value, effect string) {
		// Clouds write NO_EXECUTE, or no-execute.
		letters := strings.NewReplacer("_", "", "-", "").Replace(effect)
		for _, known := range []corev1.TaintEffect{corev1.TaintEffectNoExecute, corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule} {
			if strings.EqualFold(letters, string(known)) && key != "" && len(taints) < maxListed {
				taints = append(taints, corev1.Taint{Key: key, Value: value, Effect: known})
			}
		}
	}
	for key, rest := range entries(n) {
		value, effect, _ := strings.Cut(rest.Value, ":")
		add(key.Value, value, effect)
	}
	if isList(n) {
		for _, item := range n.Content {
			rest, effect, _ := strings.Cut(item.Value, ":")
			key, value, _ := strings.Cut(rest, "=")
			add(cmp.Or(key, peekText(item, "key")), cmp.Or(value, peekText(item, "value")), cmp.Or(effect, peekText(item, "effect")))
		}
	}
	return taints
}
