package scenario

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

var tooDeep = fmt.Sprintf("values are nested deeper than the limit of %d", maxDepth)

// expander leaves a plain tree: no alias, merge key or repeated field. An
// alias shares its anchor's node, so a bomb is measured and never built.
type expander struct {
	*decoder
	anchors map[*yaml.Node]extent
	values  int
}

// extent is how many values a node stands for, and how deep they go.
type extent struct{ values, depth int }

func newExpander(d *decoder) *expander {
	return &expander{decoder: d, anchors: map[*yaml.Node]extent{}}
}

func (e *expander) document(root *yaml.Node) (*yaml.Node, bool) {
	root, _, ok := e.expand(root, 0)
	return root, ok
}

// expand returns the node that takes n's place and its height, or false if a limit is passed.
func (e *expander) expand(n *yaml.Node, depth int) (*yaml.Node, int, bool) {
	// Long text weighs more, since each use of it is read again.
	target, own, before := n, extent{values: 1 + len(n.Value)/64}, e.values
	if n.Kind == yaml.AliasNode {
		var complete bool
		if own, complete = e.anchors[n.Alias]; !complete {
			e.fail(n, "the alias %s is inside its own anchor", quote("*"+n.Value))
			return nil, 0, false
		}
		target = n.Alias
	}
	if e.values += own.values; e.values > maxValues {
		e.fail(n, "the file holds more than the limit of %d values once its aliases are expanded", maxValues)
		return nil, 0, false
	}
	if depth+own.depth > maxDepth {
		e.fail(n, "%s", tooDeep)
		return nil, 0, false
	}
	if target != n {
		return target, own.depth, true
	}
	if n.Style&yaml.TaggedStyle != 0 && !slices.Contains(plainTags, n.Tag) {
		e.fail(n, "the YAML tag %s means nothing here; quote a value that starts with \"!\"", quote(n.Tag))
	}
	for i, child := range n.Content {
		child, height, ok := e.expand(child, depth+1)
		if !ok {
			return nil, 0, false
		}
		n.Content[i], own.depth = child, max(own.depth, height+1)
	}
	if n.Kind == yaml.MappingNode {
		e.flatten(n)
	}
	if n.Anchor != "" {
		e.anchors[n] = extent{values: e.values - before, depth: own.depth}
	}
	return n, own.depth, true
}

var plainTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq", "!!merge"}

// flatten applies a mapping's merge keys: its own fields win, then those merged first.
func (e *expander) flatten(n *yaml.Node) {
	var content, merged []*yaml.Node
	firstLine := map[string]int{}
	for key, value := range entries(n) {
		line, repeated := firstLine[key.Value]
		switch {
		case key.Kind != yaml.ScalarNode:
			e.fail(key, "a field's name must be text, not %s; if this is a template, render it first", describe(key))
		case repeated:
			e.fail(key, "%s is already set on line %d; remove one, or add the \"-\" or \"---\" that should part them", quote(key.Value), line)
		case key.Tag == "!!merge":
			firstLine[key.Value], merged = key.Line, oneOrMany(value)
		default:
			firstLine[key.Value], content = key.Line, append(content, key, value)
		}
	}
	for _, source := range merged {
		if source.Kind != yaml.MappingNode {
			e.fail(source, "\"<<\" merges fields, not %s", describe(source))
			continue
		}
		for key, value := range entries(source) {
			if _, set := firstLine[key.Value]; !set {
				firstLine[key.Value], content = key.Line, append(content, key, value)
			}
		}
	}
	n.Content = content
}
