package scenario

import (
	"time"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
)

// Parts are what steps of many kinds are made of, so that code which renames,
// counts or retimes needs no case for each. What a step lacks is zero.
type Parts struct {
	// Pod is the pod that the step creates or acts on. A workload is none.
	Pod         string
	Nodes       []string
	Devices     []string
	Tolerations []corev1.Toleration
	Taints      []Taint
	// Key is that of a taint which the step names and does not write.
	Key string
	// Span is how long the step lasts.
	Span *time.Duration
}

// PartsOf returns an action's parts, which share its slices.
func PartsOf(a Action) Parts {
	var f form
	a.form(&f)
	return f.parts
}

// Edit returns a with the parts that edit leaves, which must replace slices and
// not write to them. It returns nil if a step that adds one taint has lost it.
func Edit(a Action, edit func(*Parts)) Action {
	f := form{parts: PartsOf(a), editing: true}
	edit(&f.parts)
	return a.form(&f)
}

// form goes over an action's fields, to read them from a file, write them to
// one, or take them from parts. The zero form collects parts.
type form struct {
	reading          *object
	writing, editing bool
	parts            Parts
	fields           []field
	// block gives each field a line. nodeLast is for messages, which list the most telling field first.
	block, nodeLast bool
}

func encodeAction(a Action) *yaml.Node {
	f := form{writing: true}
	if a.form(&f); f.block {
		return block(f.fields...)
	}
	return inline(f.fields...)
}

func fieldsOf(a Action) []string {
	f := form{writing: true}
	a.form(&f)
	var names []string
	for _, field := range f.fields {
		names = append(names, field.name)
	}
	if f.nodeLast {
		return append(names[1:], names[0])
	}
	return names
}

// bind reads or writes a value. Every other kind of field is made from it.
func bind[T any](f *form, value *T, read func(object) T, write func() []field) {
	if f.reading != nil {
		*value = read(*f.reading)
	} else if f.writing {
		f.fields = append(f.fields, write()...)
	}
}

// share makes a value one of the action's parts.
func share[T any](f *form, value, part *T) {
	if f.editing {
		*value = *part
	}
	*part = *value
}

// text is a field that read finds: object.requiredText or object.optionalText.
func text[T ~string](f *form, name string, value *T, read func(object, string) string) {
	bind(f, value, func(o object) T { return T(read(o, name)) }, func() []field { return []field{textField(name, string(*value))} })
}

func (f *form) flag(name string, set *bool) {
	bind(f, set, func(o object) bool { return o.boolean(o.optional(name), name) },
		func() []field { return []field{field{name, boolNode(true)}.when(*set)} })
}

// span is a field that find finds: object.required or object.optional.
func (f *form) span(name string, span *time.Duration, find func(object, string) *yaml.Node) {
	bind(f, span, func(o object) time.Duration {
		read, _ := o.duration(find(o, name), name)
		return read
	}, func() []field { return []field{{name, timeNode(*span)}} })
	if f.editing {
		*span = *f.parts.Span
	}
	f.parts.Span = new(*span)
}

func (f *form) pod(name string, pod *string) {
	text(f, name, pod, object.requiredText)
	share(f, pod, &f.parts.Pod)
}

// node is the field "node". Where it is all that the step says, it is written even if it is the default.
func (f *form) node(node *string, always bool) {
	bind(f, node, object.nodeName, func() []field { return []field{field{"node", textNode(*node)}.when(always || *node != DefaultNode)} })
	f.shareNode(node)
}

// onNode is a first field "node" that only says where the rest applies.
func (f *form) onNode(node *string) {
	f.node(node, false)
	f.nodeLast = true
}

func (f *form) shareNode(node *string) {
	if *node != "" && f.editing {
		*node = f.parts.Nodes[0]
	} else if *node != "" {
		f.parts.Nodes = []string{*node}
	}
}

func (f *form) nodes(nodes *[]string) {
	bind(f, nodes, object.nodeNames, func() []field {
		if len(*nodes) == 1 {
			return []field{nodeField((*nodes)[0])}
		}
		return []field{{name: "node"}, {"nodes", listNode(*nodes, textNode, yaml.FlowStyle)}}
	})
	share(f, nodes, &f.parts.Nodes)
}

func (f *form) tolerations(tolerations *[]corev1.Toleration, required bool) {
	const name = "tolerations"
	bind(f, tolerations, func(o object) []corev1.Toleration {
		if required {
			return o.tolerations(o.required(name))
		}
		return o.tolerations(o.optional(name))
	}, func() []field {
		return []field{field{name, listNode(*tolerations, encodeToleration, 0)}.when(required || len(*tolerations) > 0)}
	})
	share(f, tolerations, &f.parts.Tolerations)
	f.block = true
}

// oneTaint is the fields of the one taint that a step writes. It reports false if an edit has taken that away.
func (f *form) oneTaint(taint *Taint) bool {
	bind(f, taint, object.taint, func() []field { return encodeTaint(*taint) })
	taints := []Taint{*taint}
	if share(f, &taints, &f.parts.Taints); len(taints) > 0 {
		*taint = taints[0]
	}
	return len(taints) > 0
}
