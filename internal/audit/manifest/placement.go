package manifest

import (
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// Placement is the nodes that a pod's nodeSelector and required node affinity allow. The zero value allows all.
type Placement struct {
	selector []requirement
	// terms are alternatives, each of which needs all of its requirements.
	terms [][]requirement
}

type requirement struct {
	// key is a label's, or empty for the node's name.
	key, operator string
	values        []string
}

// Allows reports whether the node of that name may be chosen.
func (p Placement) Allows(name string, node *Node) bool {
	met := func(all []requirement) bool {
		return !slices.ContainsFunc(all, func(r requirement) bool { return !r.metBy(name, node) })
	}
	return met(p.selector) && (len(p.terms) == 0 || slices.ContainsFunc(p.terms, func(term []requirement) bool { return len(term) > 0 && met(term) }))
}

func (r requirement) metBy(name string, node *Node) bool {
	value, present := node.Labels[r.key]
	if r.key == "" {
		value, present = name, true
	}
	switch r.operator {
	case "In":
		return present && slices.Contains(r.values, value)
	case "NotIn":
		return !present || !slices.Contains(r.values, value)
	case "Exists":
		return present
	case "DoesNotExist":
		return !present
	}
	number, err := strconv.ParseInt(value, 10, 64)
	if err != nil || len(r.values) != 1 {
		return false
	}
	bound, err := strconv.ParseInt(r.values[0], 10, 64)
	return err == nil && (r.operator == "Gt" && number > bound || r.operator == "Lt" && number < bound)
}

// placementOf refuses nothing: a selector that is wrong only matches no node.
func placementOf(spec *yaml.Node) Placement {
	var p Placement
	for key, value := range entries(peek(spec, "nodeSelector")) {
		p.selector = append(p.selector, requirement{key.Value, "In", []string{value.Value}})
	}
	required := peek(peek(peek(spec, "affinity"), "nodeAffinity"), "requiredDuringSchedulingIgnoredDuringExecution")
	for _, term := range peekList(required, "nodeSelectorTerms") {
		var all []requirement
		for _, n := range peekList(term, "matchExpressions") {
			all = append(all, requirementOf(peekText(n, "key"), n))
		}
		for _, n := range peekList(term, "matchFields") {
			all = append(all, requirementOf("", n))
		}
		p.terms = append(p.terms, all)
	}
	return p
}

func requirementOf(key string, n *yaml.Node) requirement {
	return requirement{key, peekText(n, "operator"), peekTexts(n, "values")}
}
