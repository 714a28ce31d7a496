package manifest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/evictcheck/evictcheck/internal/text/spelling"
)

// step is one field or item on the way down from an object.
type step struct {
	from *yaml.Node
	// key is nil for a list's item.
	key   *yaml.Node
	index int
}

type trail []step

func (t trail) String() string {
	var path strings.Builder
	for i, s := range t {
		switch {
		case s.key == nil:
			path.WriteString("[" + strconv.Itoa(s.index) + "]")
		case i > 0:
			path.WriteString("." + s.key.Value)
		default:
			path.WriteString(s.key.Value)
		}
	}
	return path.String()
}

// field is the name of the field that is so many steps back, where 0 is the last.
func (t trail) field(back int) string {
	if back >= len(t) || t[len(t)-1-back].key == nil {
		return ""
	}
	return t[len(t)-1-back].key.Value
}

// walk visits n and what lies below it, for as long as visit says to go deeper.
func walk(n *yaml.Node, at trail, visit func(*yaml.Node, trail) bool) {
	if !visit(n, at) {
		return
	}
	for key, value := range entries(n) {
		walk(value, append(at, step{from: n, key: key}), visit)
	}
	if isList(n) {
		for i, item := range n.Content {
			walk(item, append(at, step{from: n, index: i}), visit)
		}
	}
}

// search walks an object but for its status, with a trail that seldom has to grow.
func search(object *yaml.Node, visit func(*yaml.Node, trail) bool) {
	walk(object, make(trail, 0, 16), func(n *yaml.Node, at trail) bool { return (len(at) != 1 || at.field(0) != "status") && visit(n, at) })
}

// isPodSpec leaves out a bare list of tolerations in some other place: devices, clusters and policies have those too.
func isPodSpec(n *yaml.Node, at trail) bool {
	// Metrics and reports list containers too, but name no image.
	tolerant := isList(peek(n, "tolerations"))
	if isList(peek(n, "containers")) && tolerant ||
		slices.ContainsFunc(peekList(n, "containers"), func(container *yaml.Node) bool { return peek(container, "image") != nil }) {
		return true
	}
	holder := at.field(0)
	if holder == "spec" {
		holder = at.field(1)
	}
	holder = strings.ToLower(holder)
	return tolerant &&
		(holder == "template" && at.field(0) == "spec" || slices.Contains([]string{"podspec", "podtemplate", "podtemplatespec"}, holder))
}

// templatesIn finds the pod templates of an object that is not built in.
func (d *decoder) templatesIn(object *yaml.Node) []Template {
	var templates []Template
	search(object, func(n *yaml.Node, at trail) bool {
		if !isPodSpec(n, at) {
			return true
		}
		if len(templates) == maxListed {
			d.refuse(n, "it has more pod templates than the limit of %d", maxListed)
		} else {
			templates = append(templates, d.template(n, at.String(), makerAt(n, at)))
		}
		return false
	})
	return templates
}

// makerAt goes by the nearest kind or field above a pod spec that is named
// after a workload, and failing that by whether its pods are counted.
func makerAt(spec *yaml.Node, at trail) Maker {
	if policy := peekText(spec, "restartPolicy"); policy == "Never" || policy == "OnFailure" {
		return Batch
	}
	counted := peek(spec, "replicas") != nil
	for back := range at {
		above := at[len(at)-1-back].from
		byField := MakerOf(at.field(back))
		if byField == Nobody { // a field named pod says nothing of who makes it
			byField = Unknown
		}
		if maker := cmp.Or(byField, MakerOf(peekText(above, "kind"))); maker != Unknown {
			return maker
		}
		counted = counted || peek(above, "replicas") != nil
	}
	if counted {
		return Replicated
	}
	return Unknown
}

// tolerationsAnnotation held a pod's tolerations before Kubernetes 1.6.
const tolerationsAnnotation = "scheduler.alpha.kubernetes.io/tolerations"

// straysIn finds tolerations in a built-in object that are not those of one of the readers, which are at homePath.
func straysIn(object *yaml.Node, homePath string, readers ...*yaml.Node) []Stray {
	var strays []Stray
	isRead := func(n *yaml.Node) bool {
		return slices.ContainsFunc(readers, func(reader *yaml.Node) bool { return peek(reader, "tolerations") == n })
	}
	search(object, func(n *yaml.Node, at trail) bool {
		name := at.field(0)
		astray := name == tolerationsAnnotation && at.field(1) == "annotations" ||
			isList(n) && len(n.Content) > 0 && namesTolerations(name) && !isRead(n)
		if astray && len(strays) < maxListed {
			strays = append(strays, Stray{at.String(), homePath + ".tolerations"})
		}
		return !astray && name != "managedFields"
	})
	return strays
}

func namesTolerations(name string) bool {
	return name == "taints" || len(name) > 0 && (name[0] == 't' || name[0] == 'T') && spelling.Closest(name, []string{"tolerations"}) != ""
}

// mentionsTolerations reports whether a field at or below n is named so, or a text, such as an inline patch, has the word.
func mentionsTolerations(n *yaml.Node) bool {
	return n != nil && (strings.Contains(n.Value, "tolerations") || slices.ContainsFunc(n.Content, mentionsTolerations))
}

// patchesTolerations recognises an operation of a JSON patch, and the inline
// patches of a kustomization or of a Flux object.
func patchesTolerations(n *yaml.Node) bool {
	if peek(n, "op") != nil && peek(n, "path") != nil {
		return mentionsTolerations(n)
	}
	spec := peek(n, "spec")
	for _, name := range []string{"patches", "patchesJson6902", "patchesStrategicMerge", "patch", "replacements", "postRenderers"} {
		if mentionsTolerations(peek(n, name)) || mentionsTolerations(peek(spec, name)) {
			return true
		}
	}
	return false
}
