package scenario

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
)

func encodeScenario(s Scenario) (*yaml.Node, error) {
	steps := &yaml.Node{Kind: yaml.SequenceNode}
	for i, step := range s.Steps {
		if !isAction(step.Action) {
			return nil, fmt.Errorf("scenario %s: step %d: %T is not an action", quote(s.Name), i+1, step.Action)
		}
		steps.Content = append(steps.Content, block(field{"at", timeNode(step.At)}, field{step.Action.Kind(), encodeAction(step.Action)}))
	}
	var expect []field
	for _, e := range s.Expect {
		value := timeNode(e.At)
		if e.Kept {
			value = textNode(kept)
		}
		expect = append(expect, field{e.Pod, value})
	}
	return block(
		textField("apiVersion", APIVersion),
		textField("name", s.Name),
		textField("description", s.Description),
		field{"links", listNode(s.Links, textNode, 0)}.when(len(s.Links) > 0),
		field{"requirements", listNode(s.Requirements, textNode, yaml.FlowStyle)}.when(len(s.Requirements) > 0),
		field{"settings", encodeSettings(s.Settings)}.when(len(s.Settings) > 0),
		field{"steps", steps},
		field{"until", timeNode(s.Until)},
		field{"expect", block(expect...)}.when(len(expect) > 0),
	), nil
}

func encodeTaint(t Taint) []field {
	added := field{name: "timeAdded"}
	if t.TimeAdded != nil {
		added.value = timeNode(*t.TimeAdded)
	}
	return []field{textField("key", t.Key), textField("value", t.Value), textField("effect", string(t.Effect)), added}
}

func encodeToleration(t corev1.Toleration) *yaml.Node {
	fields := []field{textField("key", t.Key), textField("operator", string(t.Operator)), textField("value", t.Value), textField("effect", string(t.Effect))}
	if t.TolerationSeconds != nil {
		fields = append(fields, field{"tolerationSeconds", numberNode(*t.TolerationSeconds)})
	}
	return inline(fields...)
}

// field is an entry of a mapping. One without a value is left out.
type field struct {
	name  string
	value *yaml.Node
}

func (f field) when(wanted bool) field {
	if !wanted {
		f.value = nil
	}
	return f
}

func textField(name, text string) field { return field{name, textNode(text)}.when(text != "") }
func nodeField(node string) field       { return field{"node", textNode(node)}.when(node != DefaultNode) }

func block(fields ...field) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	for _, f := range fields {
		if f.value != nil {
			n.Content = append(n.Content, textNode(f.name), f.value)
		}
	}
	return n
}

func inline(fields ...field) *yaml.Node {
	n := block(fields...)
	n.Style = yaml.FlowStyle
	return n
}

func listNode[T any](items []T, encode func(T) *yaml.Node, style yaml.Style) *yaml.Node {
	n := &yaml.Node{Kind: yaml.SequenceNode, Style: style}
	for _, item := range items {
		n.Content = append(n.Content, encode(item))
	}
	return n
}

// oldBooleans are quoted so that tools which speak YAML 1.1 read the same text.
var oldBooleans = []string{"y", "n", "yes", "no", "on", "off"}

func unprintable(r rune) bool { return !strconv.IsPrint(r) }

func textNode(text string) *yaml.Node {
	n := scalarNode("!!str", text)
	if slices.Contains(oldBooleans, strings.ToLower(text)) || strings.ContainsFunc(text, unprintable) || text == "<<" {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

func timeNode(span time.Duration) *yaml.Node { return textNode(formatDuration(span)) }
func boolNode(b bool) *yaml.Node             { return scalarNode("!!bool", strconv.FormatBool(b)) }
func numberNode(n int64) *yaml.Node          { return scalarNode("!!int", strconv.FormatInt(n, 10)) }

func scalarNode(tag, value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: tag, Value: value}
}
