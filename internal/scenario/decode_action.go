package scenario

import (
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
)

var (
	taintFields      = []string{"key", "value", "effect", "timeAdded"}
	tolerationFields = []string{"key", "operator", "value", "effect", "tolerationSeconds"}
)

// action reads an action of the same kind as blank.
func (d *decoder) action(blank Action, n *yaml.Node) Action {
	if short, ok := blank.(shorthand); ok && n.Kind == yaml.ScalarNode && !isNull(n) {
		return short.fromKubectl(d, n)
	}
	return blank.form(&form{reading: new(d.object(n, blank.Kind(), actionFields[blank.Kind()]))})
}

func (o object) requiredText(name string) string { return o.text(o.required(name), name) }
func (o object) optionalText(name string) string { return o.text(o.optional(name), name) }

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
