package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

func typeOf(n *yaml.Node) typeMeta { return typeMeta{peekText(n, "apiVersion"), peekText(n, "kind")} }

// take sorts out one parsed value: a list, an object, or something else. list is the type of the list that it is an item of.
func (in *input) take(n *yaml.Node, list typeMeta) {
	t := typeOf(n)
	if t.kind == "" && list.ofItems().kind != "" {
		t = list.ofItems()
	}
	switch {
	case isList(n):
		for _, item := range n.Content {
			in.take(item, typeMeta{})
		}
	case !isMapping(n):
		if list.kind != "" && !isNull(n) {
			in.reject(n, &flaw{n.Line, fmt.Sprintf("%.80q is not an object", n.Value), isPlaceholder(n)})
		}
	case runsTogether(n):
		var d decoder
		d.field(n, "kind")
		in.reject(n, fmt.Errorf("%w; is a --- missing?", d.flaw))
	case strings.HasSuffix(t.kind, "List") && peek(n, "items") != nil:
		var d decoder
		for _, item := range d.list(n, "items") {
			in.take(item, t)
		}
		if d.flaw != nil {
			in.reject(n, d.flaw)
		}
	case t.kind == "":
		in.takeKindless(n, t)
	default:
		in.takeObject(n, t)
	}
}

// runsTogether reports whether n is several objects in one mapping, of which kubectl would apply only the last.
func runsTogether(n *yaml.Node) bool {
	kinds, audited := 0, false
	for key, value := range entries(n) {
		if key.Value == "kind" {
			kinds++
			audited = audited || BuiltIn(value.Value) || strings.HasSuffix(value.Value, "List")
		}
	}
	return kinds > 1 && (audited || len(new(decoder).templatesIn(n)) > 0)
}

func (in *input) takeKindless(n *yaml.Node, t typeMeta) {
	spec, kind := peek(n, "spec"), peek(n, "kind")
	switch {
	case kind != nil && isPlaceholder(kind):
		in.reject(n, &flaw{kind.Line, "kind must be text", true})
	case t.apiVersion != "" && peek(n, "items") != nil:
		in.fail(n.Line, errors.New("a list has no kind; if it is from kubectl, it may have been cut short"))
	case spec != nil && (in.chosen || t.apiVersion != "" && len(new(decoder).templatesIn(n)) > 0):
		in.fail(n.Line, errors.New("an object has no kind"))
	case patchesTolerations(n), mentionsTolerations(spec):
		in.reason = Patch
	default:
		in.takeValues(n)
	}
}

// takeValues reads a file that is no object: a chart's values if it is named so, or else whatever it may be.
func (in *input) takeValues(n *yaml.Node) {
	o := Object{Ref: Ref{Kind: KindValues, Name: filepath.Base(in.name)}}
	if in.holdsValues() {
		o.Templates = bareTemplates(n, nil, makerInValues)
	}
	in.nameUnexamined(n, Object{Templates: o.Templates})
	if len(o.Templates) > 0 {
		in.hand(o, n)
	}
}

func (in *input) takeObject(n *yaml.Node, t typeMeta) {
	var d decoder
	var o Object
	meta := peek(n, "metadata")
	if r, builtIn := t.resource(); builtIn {
		if t.apiVersion == "" && meta == nil && peek(n, "spec") == nil {
			in.takeValues(n) // They may say what kind to make.
			return
		}
		if o = d.builtIn(n, r); in.Detailed && r.kind != kindCronJob {
			o.Detail = d.detail(n, r, &in.shapes)
		}
	} else if t.aboutDevices() {
		o = d.deviceObject(n, t)
	} else {
		var templates []Template
		if !t.describesPods() {
			templates = d.templatesIn(n)
		}
		if meant := t.meant(len(templates) > 0); meant != "" {
			in.fail(n.Line, fmt.Errorf("%q is not a kind of %s; did you mean %q?", t.kind, t.apiVersion, meant))
			return
		}
		if t.apiVersion == "" && meta == nil && !patchesTolerations(n) {
			in.takeValues(n)
			return
		}
		o = d.identity(n, t.kind)
		o.Templates = append(templates, t.operatorTemplates(n, templates)...)
		if !t.onlyRecords() && !patchesTolerations(n) {
			in.nameUnexamined(n, o)
		}
		if len(o.Templates) == 0 || t.apiVersion == "" && meta == nil {
			in.takeOther(n, t, o)
			return
		}
	}
	if d.flaw != nil {
		in.reject(n, fmt.Errorf("%s: %w", o.Ref, d.flaw))
		return
	}
	in.hand(o, n)
}

func (in *input) hand(o Object, n *yaml.Node) {
	switch {
	case o.Node != nil:
		in.Counts.Nodes++
	case o.Pod != nil:
		in.Counts.Pods++
	case o.Claim != nil:
		in.Counts.Claims++
	case o.DeviceTaints != nil:
		in.Counts.Other++
	default:
		in.Counts.Workloads++
	}
	in.audited, o.Place = true, in.place(n.Line)
	in.Take(o)
}

// takeOther counts an object that has no pod template. A kubeconfig, an error
// from the API and a line of its audit log have a kind too, but no name; an event is only news of an object.
func (in *input) takeOther(n *yaml.Node, t typeMeta, o Object) {
	for _, pool := range t.poolsIn(n, o.Name) {
		o.Node, o.Place = pool, in.place(n.Line)
		in.Take(o)
	}
	if patchesTolerations(n) {
		in.reason = Patch
	}
	if meta := peek(n, "metadata"); t.kind != "Event" && (peek(meta, "name") != nil || peek(meta, "generateName") != nil) {
		in.Counts.Other++
		in.others = true
	}
}

// reject reports a broken object, unless it is only a template that a search came upon.
func (in *input) reject(n *yaml.Node, err error) {
	if f, ok := errors.AsType[*flaw](err); ok && f.unrendered && !in.chosen {
		in.reason, in.hidesTolerations = Unrendered, in.hidesTolerations || mentionsTolerations(n)
		return
	}
	in.fail(n.Line, err)
}

var (
	topLevelKind = regexp.MustCompile(`(?m)^kind:\s*["']?(\w+)`)
	// objectStart is how YAML, or JSON with or without comments, begins an object.
	objectStart  = regexp.MustCompile(`(?m:^(- )?\s?(apiVersion|kind)\s*:)|^(\s|[\[,]|---|(//|#).*)*\{(\s|(//|#).*)*["']?(apiVersion|kind|metadata|spec|items)["']?\s*:`)
	anyKind      = regexp.MustCompile(`\bkind["']?\s*:\s*["']?(\w+)`)
	podSpecField = regexp.MustCompile(`\b(containers|tolerations)["']?\s*:`)
	// templateAction is a placeholder that can break the syntax around it.
	templateAction = regexp.MustCompile(`\{[{%]|<%|(?m:^\s*(\$[({A-Z]|__\w+__))|: %[A-Z_]+%`)
)

// unparsed sorts out text that could not be parsed, by its look. It is an error if it may have held something to audit.
func (in *input) unparsed(text []byte, line int, err error) {
	kinds := topLevelKind.FindAllSubmatch(text, -1)
	stated := len(kinds) > 0
	if !stated {
		kinds = anyKind.FindAllSubmatch(text, -1)
	}
	anyOf := func(is func(kind string) bool) bool {
		return slices.ContainsFunc(kinds, func(match [][]byte) bool { return is(string(match[1])) })
	}
	mayHoldPods := anyOf(func(kind string) bool { return BuiltIn(kind) || strings.HasSuffix(kind, "List") }) ||
		podSpecField.Match(text) && anyOf(func(kind string) bool {
			return kind != "ConfigMap" && kind != "Secret" && !typeMeta{kind: kind}.describesPods()
		})
	switch template := templateAction.Match(text) && !errors.Is(err, errCutShort); {
	case errors.Is(err, errTooLarge) && (stated || in.chosen || in.audited || in.others): // reading ends here, whatever follows
		in.fail(line, err)
	case template && !in.chosen:
		if bytes.Contains(text, []byte("apiVersion")) || podSpecField.Match(text) {
			in.reason, in.hidesTolerations = Unrendered, in.hidesTolerations || tolerationsField.Match(text)
		}
	case template:
		in.fail(line, fmt.Errorf("%w%s", err, renderFirst))
	case stated && !mayHoldPods:
		in.Counts.Other++
		in.others = true
	case in.chosen, (in.audited || in.others) && !stated, mayHoldPods && objectStart.Match(text):
		in.fail(line, err)
	default:
		in.hidesTolerations = in.hidesTolerations || tolerationsField.Match(text)
	}
}
