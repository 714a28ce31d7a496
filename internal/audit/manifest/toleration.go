package manifest

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/evictcheck/evictcheck/internal/text/spelling"
)

// maxListed bounds an object's tolerations and taints, which are each compared with the others.
const maxListed = 500

var tolerationFields = []string{"key", "operator", "value", "effect", "tolerationSeconds"}

func (d *decoder) limited(n *yaml.Node, name string) []*yaml.Node {
	items := d.mappings(n, name)
	if len(items) > maxListed {
		d.refuse(items[0], "it has more %s than the limit of %d", name, maxListed)
		return nil
	}
	return items
}

func (d *decoder) tolerations(spec *yaml.Node) []corev1.Toleration {
	items := d.limited(spec, "tolerations")
	tolerations := make([]corev1.Toleration, 0, len(items))
	for _, n := range items {
		if peek(n, "$patch") == nil { // a directive of a strategic merge patch
			tolerations = append(tolerations, d.toleration(n))
		}
	}
	return tolerations
}

func (d *decoder) checkTolerationFields(n *yaml.Node) {
	for key := range entries(n) {
		if slices.Contains(tolerationFields, key.Value) {
			continue
		}
		// A field that resembles none may be a later release's.
		meant := spelling.Closest(key.Value, tolerationFields)
		if strings.Contains(strings.ToLower(key.Value), "second") {
			meant = "tolerationSeconds"
		}
		if meant != "" {
			d.refuse(key, "a toleration has the unknown field %q; did you mean %q?", key.Value, meant)
		}
	}
}

// toleration refuses what the API server would.
func (d *decoder) toleration(n *yaml.Node) corev1.Toleration {
	d.checkTolerationFields(n)
	t := corev1.Toleration{
		Key:               d.label(n, "key", validation.IsQualifiedName),
		Operator:          corev1.TolerationOperator(d.text(n, "operator")),
		Effect:            d.effect(n),
		TolerationSeconds: d.integer(n, "tolerationSeconds"),
	}
	switch t.Operator {
	case "", corev1.TolerationOpEqual:
		t.Value = d.label(n, "value", validation.IsValidLabelValue)
	case corev1.TolerationOpExists:
		if d.text(n, "value") != "" {
			d.refuse(peek(n, "value"), "a toleration with operator Exists cannot have a value; remove it, or use Equal")
		}
	case corev1.TolerationOpGt, corev1.TolerationOpLt:
		t.Value = d.label(n, "value", func(string) []string { return nil })
		if number, _ := strconv.ParseInt(t.Value, 10, 64); strconv.FormatInt(number, 10) != t.Value {
			d.refuse(n, "operator %s needs a whole number for its value, not %q", t.Operator, t.Value)
		}
	default:
		d.refuse(peek(n, "operator"), "unknown operator %q; use Equal or Exists", t.Operator)
	}
	if t.Key == "" && t.Operator != corev1.TolerationOpExists {
		d.refuse(n, "a toleration has no key; give it one, or operator: Exists")
	}
	if t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute {
		d.refuse(n, "the API server refuses tolerationSeconds without \"effect: NoExecute\"; set that effect, or remove the seconds")
	}
	return t
}

// oldBooleans are true or false to kubectl, which reads YAML 1.1.
var oldBooleans = strings.Fields("y Y yes Yes YES n N no No NO on On ON off Off OFF")

// label reads a toleration's key or value.
func (d *decoder) label(n *yaml.Node, name string, objections func(string) []string) string {
	text := d.text(n, name)
	if text == "" {
		return ""
	}
	value := peek(n, name)
	if value.Tag == tagBool || value.Tag == tagInt || value.Tag == tagFloat || value.Style == 0 && slices.Contains(oldBooleans, text) {
		d.refuse(value, "the API server refuses a toleration's %s that is not text; write %q, in quotes", name, text)
	} else if (name != "key" || !slices.Contains(everyPodsKeys, text)) && len(objections(text)) > 0 {
		d.refuse(value, "the API server refuses the toleration %s %.80q: %s", name, text, objections(text)[0])
	}
	return text
}

// everyPodsKeys are valid, and too common to be checked again for each pod.
var everyPodsKeys = []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable}

func (d *decoder) effect(n *yaml.Node) corev1.TaintEffect {
	effect := corev1.TaintEffect(d.text(n, "effect"))
	if !slices.Contains([]corev1.TaintEffect{"", "NoExecute", "NoSchedule", "PreferNoSchedule"}, effect) {
		d.refuse(peek(n, "effect"), "unknown effect %q; use NoExecute, NoSchedule or PreferNoSchedule", effect)
	}
	return effect
}

func (d *decoder) taints(spec *yaml.Node) []corev1.Taint {
	var taints []corev1.Taint
	for _, n := range d.limited(spec, "taints") {
		taint := corev1.Taint{Key: d.text(n, "key"), Value: d.text(n, "value"), Effect: d.effect(n)}
		if added := d.time(n, "timeAdded"); !added.IsZero() {
			taint.TimeAdded = &metav1.Time{Time: added}
		}
		taints = append(taints, taint)
	}
	cordon := corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	if d.flag(spec, "unschedulable") && !slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.MatchTaint(&cordon) }) {
		taints = append(taints, cordon)
	}
	return taints
}
