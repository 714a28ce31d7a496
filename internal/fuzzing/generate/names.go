package generate

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/pkg/scenario"
)

// names lists the names in a scenario, in order of first mention.
type names struct{ pods, nodes, keys, values []string }

func namesIn(steps []scenario.Step) names {
	n := names{nodes: scenario.Scenario{Steps: steps}.Nodes()}
	note := func(list *[]string, name string) {
		if name != "" && !slices.Contains(*list, name) {
			*list = append(*list, name)
		}
	}
	notePair := func(key, value string) {
		// Kubernetes' own keys, and numbers, mean something.
		if !strings.HasPrefix(key, "node.kubernetes.io/") {
			note(&n.keys, key)
		}
		if strings.Trim(value, "0123456789") != "" {
			note(&n.values, value)
		}
	}
	for _, step := range steps {
		note(&n.pods, podOf(step.Action))
		for _, t := range tolerationsOf(step.Action) {
			notePair(t.Key, t.Value)
		}
		for _, t := range taintsOf(step.Action) {
			notePair(t.Key, t.Value)
		}
	}
	return n
}

// plain reports whether the names are the first of their kinds, in order.
func (n names) plain() bool {
	leads := func(used, all []string) bool { return len(used) <= len(all) && slices.Equal(used, all[:len(used)]) }
	return leads(n.pods, podNames) && leads(n.nodes, nodeNames) && leads(n.keys, taintKeys) && leads(n.values, taintValues)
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

// renamed returns d with plain names, and with each two nodes, keys or values made one.
func (d draft) renamed() []draft {
	n := namesIn(d.steps)
	objects := d.renameObjects(inOrder(n.pods, podNames), inOrder(n.nodes, nodeNames))
	drafts := []draft{objects.renameTaints(inOrder(n.keys, taintKeys), inOrder(n.values, taintValues))}
	for _, merge := range merges(n.nodes) {
		drafts = append(drafts, d.renameObjects(nil, merge))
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
	}).rewrite(func(_ int, action scenario.Action) scenario.Action {
		if a, ok := action.(scenario.RemoveTaint); ok {
			a.Key = keys.of(a.Key)
			return a
		}
		return action
	})
}

func (d draft) renameObjects(pods, nodes renaming) draft {
	return d.rewrite(func(_ int, action scenario.Action) scenario.Action {
		switch a := action.(type) {
		case scenario.CreatePod:
			a.Name, a.Node = pods.of(a.Name), nodes.of(a.Node)
			return a
		case scenario.BindPod:
			return scenario.BindPod{Pod: pods.of(a.Pod), Node: nodes.of(a.Node)}
		case scenario.DeletePod:
			return scenario.DeletePod{Pod: pods.of(a.Pod)}
		case scenario.FinishPod:
			return scenario.FinishPod{Pod: pods.of(a.Pod), Phase: a.Phase}
		case scenario.SetTolerations:
			return scenario.SetTolerations{Pod: pods.of(a.Pod), Tolerations: a.Tolerations}
		case scenario.AddTaint:
			return scenario.AddTaint{Node: nodes.of(a.Node), Taint: a.Taint}
		case scenario.RemoveTaint:
			a.Node = nodes.of(a.Node)
			return a
		case scenario.SetTaints:
			return scenario.SetTaints{Node: nodes.of(a.Node), Taints: a.Taints}
		case scenario.DeleteNode:
			return scenario.DeleteNode{Node: nodes.of(a.Node)}
		case scenario.SetNodeReady:
			return scenario.SetNodeReady{Node: nodes.of(a.Node), Health: a.Health}
		case scenario.ShutdownNode:
			return scenario.ShutdownNode{Node: nodes.of(a.Node)}
		case scenario.BootNode:
			return scenario.BootNode{Node: nodes.of(a.Node), Cancelled: a.Cancelled}
		case scenario.CreateDeployment:
			a.Nodes = nodes.ofAll(a.Nodes)
			return a
		case scenario.CreateDaemonSet:
			a.Nodes = nodes.ofAll(a.Nodes)
			return a
		}
		return action
	})
}
