package scenario

import (
	"encoding/json"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
)

// Shape is a part of a real Pod or Node. A step holds it by a pointer, which is nil
// for a plain object. Steps share shapes, so nothing may write to one.
type Shape interface{ corev1.Pod | corev1.Node }

var sections = []string{"metadata", "spec", "status"}

// fragment makes a shape's sections fields of the step.
func fragment[T Shape](f *form, shape **T) {
	bind(f, shape, func(o object) *T {
		read := new(T)
		for _, name := range sections {
			o.into(memberOf(reflect.ValueOf(read).Elem(), name), o.optional(name), name)
		}
		return unlessPlain(read)
	}, func() []field {
		fields := make([]field, len(sections))
		for i, name := range sections {
			if fields[i].name = name; *shape == nil {
				continue
			}
			if section := memberOf(reflect.ValueOf(*shape).Elem(), name); !section.IsZero() {
				fields[i].value = encodeValue(section)
				fields[i].value.Style = 0
			}
		}
		return fields
	})
	f.block = f.block || *shape != nil
}

func unlessPlain[T Shape](shape *T) *T {
	if reflect.ValueOf(shape).Elem().IsZero() {
		return nil
	}
	return shape
}

// Traits lists the fields that a shape sets, such as "spec.volumes".
func Traits[T Shape](shape *T) (traits []string) {
	if shape == nil {
		return nil
	}
	for _, section := range sections {
		for name, value := range members(memberOf(reflect.ValueOf(shape).Elem(), section)) {
			if !value.IsZero() {
				traits = append(traits, section+"."+name)
			}
		}
	}
	return traits
}

// Without returns a shape less one of its [Traits].
func Without[T Shape](shape *T, trait string) *T {
	less := *shape
	section, name, _ := strings.Cut(trait, ".")
	memberOf(memberOf(reflect.ValueOf(&less).Elem(), section), name).SetZero()
	return unlessPlain(&less)
}

// members yields the fields of an API struct by their names in a manifest.
func members(of reflect.Value) iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		for i := range of.NumField() {
			name, _, _ := strings.Cut(of.Type().Field(i).Tag.Get("json"), ",")
			if name != "" {
				if !yield(name, of.Field(i)) {
					return
				}
				continue
			}
			for name, inlined := range members(of.Field(i)) {
				if !yield(name, inlined) {
					return
				}
			}
		}
	}
}

func memberOf(of reflect.Value, wanted string) reflect.Value {
	for name, value := range members(of) {
		if name == wanted {
			return value
		}
	}
	return reflect.Value{}
}

// into reads n into a value of an API type. A JSON decoder would lose the place of each problem.
func (d *decoder) into(v reflect.Value, n *yaml.Node, name string) {
	if isNull(n) || d.problems.full() {
		return
	}
	// Quantities, times and ports have a syntax of their own.
	if own, ok := reflect.TypeAssert[json.Unmarshaler](v.Addr()); ok {
		text := d.text(n, name)
		literal := appendJSON(nil, textNode(text))
		if _, err := strconv.Atoi(text); err == nil && json.Valid([]byte(text)) {
			literal = []byte(text)
		}
		if err := own.UnmarshalJSON(literal); err != nil && !d.broken[n] {
			d.fail(n, "%s %s is not a valid %s", name, quote(text), strings.ToLower(v.Type().Name()))
		}
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.into(v.Elem(), n, name)
	case reflect.Struct:
		var known []string
		for member := range members(v) {
			known = append(known, member)
		}
		o := d.object(n, name, known)
		for member, value := range members(v) {
			d.into(value, o.optional(member), member)
		}
	case reflect.Slice:
		for _, item := range d.list(n, name) {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			d.into(v.Index(v.Len()-1), item, "each of "+name)
		}
	case reflect.Map:
		d.intoMap(v, n, name)
	case reflect.Bool:
		v.SetBool(d.boolean(n, name))
	case reflect.String:
		v.SetString(d.text(n, name))
	default:
		v.SetInt(d.integer(n, name, v.Type().Bits()))
	}
}

func (d *decoder) intoMap(v reflect.Value, n *yaml.Node, name string) {
	if n.Kind != yaml.MappingNode {
		d.fail(n, "%s takes keys and values, not %s", name, describe(n))
	}
	for key, item := range entries(n) {
		if v.IsNil() {
			v.Set(reflect.MakeMap(v.Type()))
		}
		value := reflect.New(v.Type().Elem()).Elem()
		d.into(value, item, "each of "+name)
		v.SetMapIndex(reflect.ValueOf(key.Value).Convert(v.Type().Key()), value)
	}
}

// encodeValue writes what into reads, leaving out the fields that are not set.
func encodeValue(v reflect.Value) *yaml.Node {
	v = reflect.Indirect(v)
	if own, ok := reflect.TypeAssert[json.Marshaler](v); ok {
		literal, _ := own.MarshalJSON() // cannot fail for a quantity, a time or a port
		var text string
		if json.Unmarshal(literal, &text) != nil {
			return scalarNode("!!int", string(literal))
		}
		return textNode(text)
	}
	var fields []field
	switch v.Kind() {
	case reflect.Struct:
		for name, value := range members(v) {
			if !value.IsZero() {
				fields = append(fields, field{name, encodeValue(value)})
			}
		}
	case reflect.Map:
		values := map[string]reflect.Value{}
		for key, value := range v.Seq2() {
			values[key.String()] = value
		}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			fields = append(fields, field{key, encodeValue(values[key])})
		}
	case reflect.Slice:
		list := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range v.Seq2() {
			list.Content = append(list.Content, encodeValue(item))
		}
		return list
	case reflect.Bool:
		return boolNode(v.Bool())
	case reflect.String:
		return textNode(v.String())
	default:
		return numberNode(v.Int())
	}
	return inline(fields...)
}
