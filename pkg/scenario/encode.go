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
		action := encodeAction(step.Action)
		if action == nil {
			return nil, fmt.Errorf("scenario %s: step %d: %T is not an action", quote(s.Name), i+1, step.Action)
		}
		steps.Content = append(steps.Content, block(field{"at", timeNode(step.At)}, field{step.Action.Kind(), action}))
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
		field{"steps", steps},
		field{"until", timeNode(s.Until)},
		field{"expect", block(expect...)}.when(len(expect) > 0),
	), nil
}

// encodeAction returns nil for what is not one of the action types.
func encodeAction(action Action) *yaml.Node {
	switch a := action.(type) {
	case CreatePod:
		return block(textField("name", a.Name), nodeField(a.Node).when(a.Node != ""), flagField("unbound", a.Node == ""), tolerationsField(a.Tolerations))
	case BindPod:
		return inline(textField("pod", a.Pod), nodeField(a.Node))
	case DeletePod:
		return inline(textField("pod", a.Pod))
	case FinishPod:
		return inline(textField("pod", a.Pod), textField("phase", string(a.Phase)))
	case SetTolerations:
		return block(textField("pod", a.Pod), field{"tolerations", listNode(a.Tolerations, encodeToleration, 0)})
	case AddTaint:
		return inline(append([]field{nodeField(a.Node)}, encodeTaint(a.Taint)...)...)
	case RemoveTaint:
		return inline(nodeField(a.Node), textField("key", a.Key), textField("effect", string(a.Effect)))
	case SetTaints:
		taint := func(t Taint) *yaml.Node { return inline(encodeTaint(t)...) }
		return block(nodeField(a.Node), field{"taints", listNode(a.Taints, taint, 0)})
	case DeleteNode:
		return inline(field{"node", textNode(a.Node)})
	case SetNodeReady:
		ready := textNode(string(a.Health))
		if a.Health == Ready || a.Health == NotReady {
			ready = scalarNode("!!bool", strconv.FormatBool(a.Health == Ready))
		}
		return inline(nodeField(a.Node), field{"ready", ready})
	case ShutdownNode:
		return inline(field{"node", textNode(a.Node)})
	case BootNode:
		return inline(field{"node", textNode(a.Node)}, flagField("cancelled", a.Cancelled))
	case RestartController:
		return inline(field{"down", timeNode(a.Down)})
	case APIFault:
		return inline(field{"refuseDeletes", timeNode(a.RefuseDeletes)})
	case CreateDeployment:
		return block(textField("name", a.Name), field{"replicas", numberNode(int64(a.Replicas))}, nodesField(a.Nodes),
			flagField("setNodeName", a.SetNodeName), tolerationsField(a.Tolerations))
	case CreateDaemonSet:
		return block(textField("name", a.Name), nodesField(a.Nodes), tolerationsField(a.Tolerations))
	}
	return nil
}

func encodeTaint(t Taint) []field {
	fields := []field{textField("key", t.Key), textField("value", t.Value), textField("effect", string(t.Effect))}
	if t.TimeAdded != nil {
		fields = append(fields, field{"timeAdded", timeNode(*t.TimeAdded)})
	}
	return fields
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
	if wanted {
		return f
	}
	return field{}
}

func textField(name, text string) field { return field{name, textNode(text)}.when(text != "") }
func nodeField(node string) field       { return field{"node", textNode(node)}.when(node != DefaultNode) }

func flagField(name string, set bool) field {
	return field{name, scalarNode("!!bool", "true")}.when(set)
}

func nodesField(nodes []string) field {
	if len(nodes) == 1 {
		return nodeField(nodes[0])
	}
	return field{"nodes", listNode(nodes, textNode, yaml.FlowStyle)}
}

func tolerationsField(tolerations []corev1.Toleration) field {
	return field{"tolerations", listNode(tolerations, encodeToleration, 0)}.when(len(tolerations) > 0)
}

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
func numberNode(n int64) *yaml.Node          { return scalarNode("!!int", strconv.FormatInt(n, 10)) }

func scalarNode(tag, value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: tag, Value: value}
}
