package manifest

import (
	"fmt"
	"iter"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

const (
	tagNull   = "!!null"
	tagString = "!!str"
	tagBool   = "!!bool"
	tagInt    = "!!int"
	tagFloat  = "!!float"
)

func isMapping(n *yaml.Node) bool { return n != nil && n.Kind == yaml.MappingNode }
func isList(n *yaml.Node) bool    { return n != nil && n.Kind == yaml.SequenceNode }
func isNull(n *yaml.Node) bool    { return n == nil || n.Tag == tagNull }

// entries gives a mapping's keys and values, and nothing for any other node.
func entries(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; isMapping(n) && i+1 < len(n.Content) && yield(n.Content[i], n.Content[i+1]); i += 2 {
		}
	}
}

// peek finds a field, or nil, in a node that is free to have any shape.
func peek(n *yaml.Node, name string) *yaml.Node {
	for key, value := range entries(n) {
		if key.Value == name {
			return value
		}
	}
	return nil
}

func peekText(n *yaml.Node, name string) string {
	if value := peek(n, name); !isNull(value) {
		return value.Value
	}
	return ""
}

func peekList(n *yaml.Node, name string) []*yaml.Node {
	if value := peek(n, name); isList(value) {
		return value.Content
	}
	return nil
}

func peekTexts(n *yaml.Node, name string) []string {
	var texts []string
	for _, item := range peekList(n, name) {
		texts = append(texts, item.Value)
	}
	return texts
}

// flaw is what is wrong with an object.
type flaw struct {
	line int
	text string
	// unrendered means that the cause is a template's placeholder.
	unrendered bool
}

const renderFirst = "; if this is a template, render it first"

func (f *flaw) Error() string {
	text := fmt.Sprintf("line %d: %s", f.line, f.text)
	if f.unrendered {
		text += renderFirst
	}
	return text
}

// placeholder matches those of Helm, Jinja, ERB, envsubst, Kustomize and sed scripts.
var placeholder = regexp.MustCompile(`\{[{%]|<%|\$[({A-Z]|__\w+__|%[A-Z_]+%|<[\w -]+>`)

func isPlaceholder(n *yaml.Node) bool {
	// YAML reads {{ a }} as a mapping whose key is a mapping.
	return placeholder.MatchString(n.Value) || isMapping(n) && len(n.Content) > 0 && isMapping(n.Content[0])
}

// decoder reads the fields of one object, and keeps the first flaw that it
// meets. It looks at no other field, so a flaw elsewhere stops nothing.
type decoder struct{ flaw *flaw }

func (d *decoder) refuse(n *yaml.Node, format string, args ...any) {
	if d.flaw == nil {
		d.flaw = &flaw{n.Line, fmt.Sprintf(format, args...), isPlaceholder(n)}
	}
}

func (d *decoder) mismatch(n *yaml.Node, name, want string) {
	got := fmt.Sprintf("%.80q", n.Value)
	if isMapping(n) {
		got = "a mapping"
	} else if isList(n) {
		got = "a list"
	}
	d.refuse(n, "%s must be %s, not %s", name, want, got)
}

// field returns nil for one that is absent or null.
func (d *decoder) field(n *yaml.Node, name string) *yaml.Node {
	var first, found *yaml.Node
	for key, value := range entries(n) {
		if key.Value != name {
			continue
		}
		if first != nil {
			d.refuse(key, "%q is already defined at line %d", name, first.Line)
			break
		}
		first, found = key, value
	}
	if isNull(found) {
		return nil
	}
	return found
}

func (d *decoder) mapping(n *yaml.Node, name string) *yaml.Node {
	value := d.field(n, name)
	if value != nil && (!isMapping(value) || isPlaceholder(value)) {
		d.mismatch(value, name, "a mapping of fields")
	}
	return value
}

func (d *decoder) list(n *yaml.Node, name string) []*yaml.Node {
	value := d.field(n, name)
	if isList(value) {
		return value.Content
	}
	if value != nil {
		d.mismatch(value, name, "a list")
	}
	return nil
}

func (d *decoder) mappings(n *yaml.Node, name string) []*yaml.Node {
	items := d.list(n, name)
	for _, item := range items {
		if !isMapping(item) || isPlaceholder(item) {
			d.mismatch(item, "each of "+name, "a mapping of fields")
		}
	}
	return items
}

func (d *decoder) text(n *yaml.Node, name string) string {
	value := d.field(n, name)
	if value == nil {
		return ""
	}
	if value.Kind != yaml.ScalarNode {
		d.mismatch(value, name, "text")
	}
	return value.Value
}

func (d *decoder) flag(n *yaml.Node, name string) bool {
	return strings.EqualFold(d.text(n, name), "true")
}

// integer reads numbers as kubectl does, for which 060 is octal and 60.0 is whole.
func (d *decoder) integer(n *yaml.Node, name string) *int64 {
	value := d.field(n, name)
	if value == nil {
		return nil
	}
	if value.Tag == tagInt || value.Tag == tagFloat {
		if whole, err := strconv.ParseInt(value.Value, 0, 64); err == nil {
			return &whole
		}
		if f, err := strconv.ParseFloat(value.Value, 64); err == nil && f == math.Trunc(f) && math.Abs(f) < math.MaxInt64 {
			return new(int64(f))
		}
	}
	d.mismatch(value, name, "a whole number of 64 bits, without quotes")
	return nil
}

func (d *decoder) time(n *yaml.Node, name string) time.Time {
	text := d.text(n, name)
	if text == "" {
		return time.Time{}
	}
	// Python's YAML writer puts a space for the T.
	at, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "T", 1))
	if err != nil {
		d.refuse(peek(n, name), "%s %q is not a time like 2026-01-02T15:04:05Z", name, text)
	}
	return at.UTC()
}
