package scenario

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/evictcheck/evictcheck/internal/text/spelling"
)

// decoder turns a YAML tree into scenarios. It carries on past what is wrong,
// with a stand-in value, so that one reading finds every problem.
type decoder struct {
	file             string
	withoutPositions bool
	problems         problems
	// step is the number of the step being decoded, or 0.
	step int
	// broken has the nodes that a problem has been reported for.
	broken map[*yaml.Node]bool
}

func newDecoder(file string) *decoder {
	return &decoder{file: file, broken: map[*yaml.Node]bool{}}
}

func (d *decoder) position(n *yaml.Node) Position {
	if d.withoutPositions {
		return Position{}
	}
	return Position{File: d.file, Line: n.Line, Column: n.Column}
}

func (d *decoder) fail(n *yaml.Node, format string, args ...any) {
	// A value that was made up in place of a faulty one has no line, and its fault has been told.
	if !d.problems.full() && n.Line > 0 {
		d.broken[n] = true
		d.problems.add(problem{position: d.position(n), step: d.step, message: fmt.Sprintf(format, args...)})
	}
}

func (d *decoder) failAt(line, column int, message string) {
	d.problems.add(problem{position: Position{File: d.file, Line: line, Column: column}, message: message})
}

// object is a mapping whose field names have been checked. A null field counts as absent.
type object struct {
	*decoder
	node   *yaml.Node
	what   string
	fields map[string]*yaml.Node
}

// object reads n as a what that has the known fields. A misspelt field is
// reported, then read as the one it resembles, which spares a second error.
func (d *decoder) object(n *yaml.Node, what string, known []string) object {
	o := object{decoder: d, node: n, what: what, fields: map[string]*yaml.Node{}}
	if n.Kind != yaml.MappingNode {
		if !isNull(n) {
			d.fail(n, "%s takes fields, not %s; write {%s: ...}", what, describe(n), known[0])
		}
		return o
	}
	for key, value := range entries(n) {
		name := key.Value
		if !slices.Contains(known, name) {
			if d.problems.full() {
				break
			}
			if before, after, glued := strings.Cut(name, ":"); glued && slices.Contains(known, before) {
				d.fail(key, "unknown field %s; put a space after the colon", quote(name))
				name, value, d.broken[n] = before, textNode(after), true
			} else {
				name = o.unknownField(key, known)
			}
		}
		if _, set := o.fields[name]; !set || name == key.Value {
			o.fields[name] = value
		}
	}
	return o
}

// unknownField reports key and returns the field that was probably meant, or "".
func (o object) unknownField(key *yaml.Node, known []string) string {
	noun, meant := "field", spelling.Closest(key.Value, known)
	inStep := known[0] == "at"
	hasAction := inStep && slices.ContainsFunc(known[1:], func(kind string) bool { return child(o.node, kind) != nil })
	if inStep && !hasAction {
		noun = "step"
	}
	fix := fmt.Sprintf("%s takes %s", o.what, strings.Join(known, ", "))
	switch {
	case key.Value == "name" && slices.Contains(known, "pod"):
		fix, meant = `did you mean "pod"?`, "pod"
	case meant != "":
		fix = "did you mean " + quote(meant) + "?"
	case hasAction:
		fix = "a step has only \"at\" and one action, whose own fields are indented under it"
	}
	o.fail(key, "unknown %s %s; %s", noun, quote(key.Value), fix)
	if meant != "" {
		o.broken[o.node] = true
	}
	return meant
}

func (o object) optional(name string) *yaml.Node {
	if n := o.fields[name]; !isNull(n) {
		return n
	}
	return nil
}

func (o object) required(name string) *yaml.Node {
	n := o.fields[name]
	switch {
	case n == nil && (o.node.Kind == yaml.MappingNode || isNull(o.node)):
		o.fail(o.node, "%s needs %q", o.what, name)
	case n != nil && isNull(n) && n.Value != "":
		o.fail(n, "%s needs a value; if you mean the word, write %s", name, quote(n.Value))
	case n != nil && isNull(n):
		o.fail(n, "%s needs a value", name)
	}
	return o.optional(name)
}

// list returns the items of a list, which may be absent.
func (d *decoder) list(n *yaml.Node, name string) []*yaml.Node {
	if n != nil && n.Kind != yaml.SequenceNode {
		d.fail(n, "%s must be a list, not %s; start each item with \"- \"", name, describe(n))
	}
	if n != nil && n.Kind == yaml.ScalarNode {
		return nil
	}
	return oneOrMany(n)
}

func oneOrMany(n *yaml.Node) []*yaml.Node {
	switch {
	case isNull(n):
		return nil
	case n.Kind == yaml.SequenceNode:
		return n.Content
	}
	return []*yaml.Node{n}
}

func isNull(n *yaml.Node) bool { return n == nil || n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

func entries(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; mapping.Kind == yaml.MappingNode && i+1 < len(mapping.Content); i += 2 {
			if !yield(mapping.Content[i], mapping.Content[i+1]) {
				return
			}
		}
	}
}

// child returns a mapping's field or a list's item, or nil.
func child(n *yaml.Node, name string) *yaml.Node {
	if i, err := strconv.Atoi(name); err == nil && n.Kind == yaml.SequenceNode && i < len(n.Content) {
		return n.Content[i]
	}
	for key, value := range entries(n) {
		if key.Value == name {
			return value
		}
	}
	return nil
}

// follow goes down a dotted path for as far as it exists.
func follow(n *yaml.Node, path string) *yaml.Node {
	for name := range strings.SplitSeq(path, ".") {
		next := child(n, name)
		if next == nil {
			break
		}
		n = next
	}
	return n
}

func describe(n *yaml.Node) string {
	switch {
	case n.Kind == yaml.MappingNode:
		return "a set of fields"
	case n.Kind == yaml.SequenceNode:
		return "a list"
	case isNull(n):
		return "an empty value"
	}
	return quote(n.Value)
}
