package manifest

import (
	"cmp"
	"strings"
	"unique"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
)

// identity reads what every object has.
func (d *decoder) identity(n *yaml.Node, kind string) Object {
	d.field(n, "kind") // twice if a --- is missing
	meta := d.mapping(n, "metadata")
	o := Object{Ref: Ref{kind, d.text(meta, "namespace"), cmp.Or(d.text(meta, "name"), d.text(meta, "generateName"))}}
	for _, owner := range d.mappings(meta, "ownerReferences") {
		if d.flag(owner, "controller") {
			o.Owner = Ref{d.text(owner, "kind"), o.Namespace, d.text(owner, "name")}
		}
	}
	o.Applied = !isNull(peek(meta, "creationTimestamp"))
	o.Retired = o.Owner != Ref{} && peekText(peek(n, "spec"), "replicas") == "0"
	return o
}

func (d *decoder) builtIn(n *yaml.Node, r resource) Object {
	o := d.identity(n, r.kind)
	if r.kind == KindNode {
		o.Node = d.node(n)
		return o
	}
	spec := n
	for name := range strings.SplitSeq(r.podSpec, ".") {
		spec = d.mapping(spec, name)
	}
	o.Templates, o.Strays = []Template{d.template(spec, r.podSpec, MakerOf(r.kind))}, straysIn(n, r.podSpec, spec)
	if r.kind == KindPod {
		o.Pod = d.pod(n)
		if o.Owner.Kind == KindNode {
			o.Pod.Static, o.Owner = true, Ref{}
		}
	}
	return o
}

func (d *decoder) template(spec *yaml.Node, path string, maker Maker) Template {
	return Template{Path: path, Maker: maker, NodeName: d.text(spec, "nodeName"), Tolerations: d.tolerations(spec), Placement: placementOf(spec)}
}

func (d *decoder) node(n *yaml.Node) *Node {
	node := &Node{Labels: map[string]string{}, Taints: d.taints(d.mapping(n, "spec")), Ready: d.condition(d.mapping(n, "status"), string(corev1.NodeReady))}
	for key, value := range entries(peek(peek(n, "metadata"), "labels")) {
		// Most nodes have the same labels.
		node.Labels[unique.Make(key.Value).Value()] = unique.Make(value.Value).Value()
	}
	return node
}

func (d *decoder) pod(n *yaml.Node) *Pod {
	meta, status := peek(n, "metadata"), d.mapping(n, "status")
	pod := &Pod{
		Phase:        corev1.PodPhase(d.text(status, "phase")),
		Reason:       d.text(status, "reason"),
		Deleted:      d.time(meta, "deletionTimestamp"),
		Finalizers:   peekTexts(meta, "finalizers"),
		Scheduled:    d.condition(status, string(corev1.PodScheduled)),
		Disrupted:    d.condition(status, string(corev1.DisruptionTarget)),
		Static:       peek(peek(meta, "annotations"), corev1.MirrorPodAnnotationKey) != nil,
		TemplateHash: cmp.Or(peekText(peek(meta, "labels"), "pod-template-hash"), peekText(peek(meta, "labels"), "rollouts-pod-template-hash")),
	}
	if len(peekList(peek(n, "spec"), "resourceClaims")) > 0 || !isNull(peek(status, "extendedResourceClaimStatus")) {
		pod.ClaimantUID = peekText(meta, "uid")
	}
	if pod.Scheduled.Status == corev1.ConditionTrue {
		pod.Bound = pod.Scheduled.Since
	}
	if pod.Bound.IsZero() {
		pod.Bound = d.time(status, "startTime")
	}
	if pod.Bound.IsZero() {
		pod.Bound = d.time(meta, "creationTimestamp")
	}
	return pod
}

func (d *decoder) condition(status *yaml.Node, conditionType string) Condition {
	for _, n := range d.mappings(status, "conditions") {
		if peekText(n, "type") == conditionType {
			return Condition{corev1.ConditionStatus(d.text(n, "status")), d.text(n, "reason"), d.text(n, "message"), d.time(n, "lastTransitionTime")}
		}
	}
	return Condition{}
}
