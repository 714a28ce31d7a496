package scenario

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
)

// actionFormat is how one kind of action is written in a file.
type actionFormat struct {
	// fields has the most telling one first.
	fields []string
	decode func(object) Action
}

var actionFormats = map[string]actionFormat{
	"createPod": {[]string{"name", "node", "unbound", "tolerations"}, decodeCreatePod},
	"bindPod": {[]string{"pod", "node"}, func(o object) Action {
		return BindPod{Pod: o.requiredText("pod"), Node: o.nodeName()}
	}},
	"deletePod": {[]string{"pod"}, func(o object) Action {
		return DeletePod{Pod: o.requiredText("pod")}
	}},
	"finishPod": {[]string{"pod", "phase"}, func(o object) Action {
		return FinishPod{Pod: o.requiredText("pod"), Phase: corev1.PodPhase(o.requiredText("phase"))}
	}},
	"setTolerations": {[]string{"pod", "tolerations"}, func(o object) Action {
		return SetTolerations{Pod: o.requiredText("pod"), Tolerations: o.tolerations(o.required("tolerations"))}
	}},
	"taint": {append(slices.Clone(taintFields), "node"), func(o object) Action {
		return AddTaint{Node: o.nodeName(), Taint: o.taint()}
	}},
	"untaint": {[]string{"key", "effect", "node"}, func(o object) Action {
		return RemoveTaint{Node: o.nodeName(), Key: o.requiredText("key"), Effect: corev1.TaintEffect(o.optionalText("effect"))}
	}},
	"setTaints": {[]string{"taints", "node"}, func(o object) Action {
		return SetTaints{Node: o.nodeName(), Taints: o.taints(o.required("taints"))}
	}},
	"deleteNode": {[]string{"node"}, func(o object) Action {
		return DeleteNode{Node: o.nodeName()}
	}},
	"setNodeReady": {[]string{"ready", "node"}, func(o object) Action {
		return SetNodeReady{Node: o.nodeName(), Health: o.health(o.required("ready"))}
	}},
	"shutdownNode": {[]string{"node"}, func(o object) Action {
		return ShutdownNode{Node: o.nodeName()}
	}},
	"bootNode": {[]string{"node", "cancelled"}, func(o object) Action {
		return BootNode{Node: o.nodeName(), Cancelled: o.flag("cancelled")}
	}},
	"restartController": {[]string{"down"}, func(o object) Action {
		down, _ := o.duration(o.optional("down"), "down")
		return RestartController{Down: down}
	}},
	"apiFault": {[]string{"refuseDeletes"}, func(o object) Action {
		span, _ := o.duration(o.required("refuseDeletes"), "refuseDeletes")
		return APIFault{RefuseDeletes: span}
	}},
	"createDeployment": {[]string{"name", "replicas", "node", "nodes", "setNodeName", "tolerations"}, decodeCreateDeployment},
	"createDaemonSet": {[]string{"name", "node", "nodes", "tolerations"}, func(o object) Action {
		return CreateDaemonSet{Name: o.requiredText("name"), Nodes: o.nodeNames(), Tolerations: o.tolerations(o.optional("tolerations"))}
	}},
}

var (
	taintFields      = []string{"key", "value", "effect", "timeAdded"}
	tolerationFields = []string{"key", "operator", "value", "effect", "tolerationSeconds"}
)

func (d *decoder) action(kind string, n *yaml.Node) Action {
	if n.Kind == yaml.ScalarNode && !isNull(n) {
		switch kind {
		case "taint":
			return AddTaint{Node: DefaultNode, Taint: d.kubectlTaint(n)}
		case "untaint":
			t := splitTaint(strings.TrimSuffix(n.Value, "-"))
			return RemoveTaint{Node: DefaultNode, Key: t.Key, Effect: t.Effect}
		}
	}
	format := actionFormats[kind]
	return format.decode(d.object(n, kind, format.fields))
}

func decodeCreatePod(o object) Action {
	a := CreatePod{Name: o.requiredText("name"), Tolerations: o.tolerations(o.optional("tolerations"))}
	if !o.flag("unbound") {
		a.Node = o.nodeName()
	} else if node := o.optional("node"); node != nil {
		o.fail(node, "an unbound pod has no node; remove \"node\" or \"unbound\"")
	}
	return a
}

func decodeCreateDeployment(o object) Action {
	a := CreateDeployment{
		Name:        o.requiredText("name"),
		Replicas:    1,
		Nodes:       o.nodeNames(),
		SetNodeName: o.flag("setNodeName"),
		Tolerations: o.tolerations(o.optional("tolerations")),
	}
	if replicas := o.optional("replicas"); replicas != nil {
		a.Replicas = int32(o.integer(replicas, "replicas", 32))
	}
	return a
}

func (o object) requiredText(name string) string { return o.text(o.required(name), name) }
func (o object) optionalText(name string) string { return o.text(o.optional(name), name) }
func (o object) flag(name string) bool           { return o.boolean(o.optional(name), name) }

func (o object) nodeName() string {
	if _, present := o.fields["node"]; !present {
		return DefaultNode
	}
	// An empty node could mean the default or none, so it is refused.
	name := o.requiredText("node")
	if n := o.fields["node"]; name == "" && !o.broken[n] {
		o.fail(n, "node is empty; name one, or leave the field out for %q", DefaultNode)
	}
	if name == "" {
		return DefaultNode
	}
	return name
}

func (o object) nodeNames() []string {
	nodes := o.optional("nodes")
	if nodes == nil {
		return []string{o.nodeName()}
	}
	if node := o.optional("node"); node != nil {
		o.fail(node, "give \"node\" or \"nodes\", not both")
	}
	return o.texts(nodes, "nodes")
}

func (d *decoder) health(n *yaml.Node) Health {
	text := d.text(n, "ready")
	switch ready, ok := parseBool(text); {
	case strings.EqualFold(text, string(Silent)):
		return Silent
	case ok && !ready:
		return NotReady
	case !ok && n != nil && !d.broken[n]:
		d.fail(n, "ready must be true, false or silent, not %s", describe(n))
	}
	return Ready
}

func (d *decoder) tolerations(n *yaml.Node) []corev1.Toleration {
	var tolerations []corev1.Toleration
	for _, item := range d.list(n, "tolerations") {
		o := d.object(item, "a toleration", tolerationFields)
		t := corev1.Toleration{
			Key:      o.optionalText("key"),
			Operator: corev1.TolerationOperator(o.optionalText("operator")),
			Value:    o.optionalText("value"),
			Effect:   corev1.TaintEffect(o.optionalText("effect")),
		}
		if seconds := o.optional("tolerationSeconds"); seconds != nil {
			t.TolerationSeconds = new(d.integer(seconds, "tolerationSeconds", 64))
		}
		if tolerations = append(tolerations, t); len(tolerations) > maxListed {
			break // enough for validation to refuse
		}
	}
	return tolerations
}

func (d *decoder) taints(n *yaml.Node) []Taint {
	var taints []Taint
	for _, item := range d.list(n, "taints") {
		if len(taints) > maxListed {
			break // enough for validation to refuse
		}
		if item.Kind == yaml.ScalarNode && !isNull(item) {
			taints = append(taints, d.kubectlTaint(item))
		} else {
			taints = append(taints, d.object(item, "a taint", taintFields).taint())
		}
	}
	return taints
}

func (o object) taint() Taint {
	t := Taint{Key: o.requiredText("key"), Value: o.optionalText("value"), Effect: corev1.TaintEffect(o.requiredText("effect"))}
	if added, ok := o.duration(o.optional("timeAdded"), "timeAdded"); ok {
		t.TimeAdded = &added
	}
	return t
}

// kubectlTaint reads key=value:Effect or key:Effect.
func (d *decoder) kubectlTaint(n *yaml.Node) Taint {
	t := splitTaint(n.Value)
	if strings.HasSuffix(n.Value, "-") {
		d.fail(n, "the \"-\" that ends %s removes a taint; use an untaint step", quote(n.Value))
	} else if t.Effect == "" {
		d.fail(n, "the taint %s has no effect; write key=value:NoExecute or key:NoExecute", quote(n.Value))
	}
	return t
}

func splitTaint(text string) Taint {
	pair, effect, _ := strings.Cut(text, ":")
	key, value, _ := strings.Cut(pair, "=")
	return Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}
}
