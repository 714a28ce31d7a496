package shrink

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// names lists the names in a scenario, in order of first mention.
type names struct{ pods, nodes, devices, keys, values []string }

func namesIn(steps []scenario.Step) names {
	n := names{nodes: scenario.Scenario{Steps: steps}.Nodes(), devices: scenario.Scenario{Steps: steps}.Devices()}
	note := func(list *[]string, name string) {
		if name != "" && !slices.Contains(*list, name) {
			*list = append(*list, name)
		}
	}
	notePair := func(key, value string) {
		// Node lifecycle's keys, and numbers, mean something.
		if key != corev1.TaintNodeNotReady && key != corev1.TaintNodeUnreachable {
			note(&n.keys, key)
		}
		if strings.Trim(value, "0123456789") != "" {
			note(&n.values, value)
		}
	}
	for _, step := range steps {
		parts := scenario.PartsOf(step.Action)
		note(&n.pods, parts.Pod)
		for _, t := range parts.Tolerations {
			notePair(t.Key, t.Value)
		}
		for _, t := range parts.Taints {
			notePair(t.Key, t.Value)
		}
	}
	return n
}

// oddities counts the kinds of names that are not the first of their kind, in order.
func (n names) oddities() int {
	odd := func(used, all []string) bool { return len(used) > len(all) || !slices.Equal(used, all[:len(used)]) }
	return count(odd(n.pods, generate.PodNames) || odd(n.nodes, generate.NodeNames) || odd(n.devices, generate.DeviceNames),
		odd(n.keys, generate.TaintKeys), odd(n.values, generate.TaintValues))
}

// renaming maps old names to new ones. A name that it lacks stays.
type renaming map[string]string

func (r renaming) of(name string) string {
	if renamed, ok := r[name]; ok {
		return renamed
	}
	return name
}

func (r renaming) ofAll(names []string) []string {
	var renamed []string
	for _, name := range names {
		if !slices.Contains(renamed, r.of(name)) {
			renamed = append(renamed, r.of(name))
		}
	}
	return renamed
}

func inOrder(used, plain []string) renaming {
	r := renaming{}
	if len(used) <= len(plain) {
		for i, name := range used {
			r[name] = plain[i]
		}
	}
	return r
}

// renamed returns d with plain names, and with each two nodes, devices, keys or values made one.
func (d draft) renamed() []draft {
	n := namesIn(d.steps)
	objects := d.renameObjects(inOrder(n.pods, generate.PodNames), inOrder(n.nodes, generate.NodeNames)).renameDevices(inOrder(n.devices, generate.DeviceNames))
	// A failure may need a key or a value as it is.
	keys, values := inOrder(n.keys, generate.TaintKeys), inOrder(n.values, generate.TaintValues)
	drafts := []draft{objects.renameTaints(keys, values), objects.renameTaints(keys, nil), objects.renameTaints(nil, values), objects}
	for _, merge := range merges(n.nodes) {
		drafts = append(drafts, d.renameObjects(nil, merge))
	}
	for _, merge := range merges(n.devices) {
		drafts = append(drafts, d.renameDevices(merge))
	}
	for _, merge := range merges(n.keys) {
		drafts = append(drafts, d.renameTaints(merge, nil))
	}
	for _, value := range n.values {
		drafts = append(drafts, d.renameTaints(nil, renaming{value: ""}))
	}
	return drafts
}

func merges(names []string) []renaming {
	var all []renaming
	for i, kept := range names {
		for _, merged := range names[i+1:] {
			all = append(all, renaming{merged: kept})
		}
	}
	return all
}

func (d draft) renameTaints(keys, values renaming) draft {
	return d.eachToleration(func(t *corev1.Toleration) bool {
		t.Key, t.Value = keys.of(t.Key), values.of(t.Value)
		return true
	}).eachTaint(func(t *scenario.Taint) bool {
		t.Key, t.Value = keys.of(t.Key), values.of(t.Value)
		return true
	}).editParts(func(p *scenario.Parts) { p.Key = keys.of(p.Key) })
}

func (d draft) renameObjects(pods, nodes renaming) draft {
	return d.editParts(func(p *scenario.Parts) { p.Pod, p.Nodes = pods.of(p.Pod), nodes.ofAll(p.Nodes) })
}
