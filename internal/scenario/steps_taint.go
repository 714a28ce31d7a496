package scenario

import (
	"maps"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
)

// Taint is a taint as a scenario writes it.
type Taint struct {
	Key    string
	Value  string
	Effect corev1.TaintEffect
	// TimeAdded is an offset from the scenario's start; nil leaves it unset.
	TimeAdded *time.Duration
}

// SameSlot reports whether a node can hold only one of the two taints.
func (t Taint) SameSlot(other Taint) bool { return t.Key == other.Key && t.Effect == other.Effect }

// Into adds t to taints, or puts it in place of the one in its slot.
func (t Taint) Into(taints []Taint) []Taint {
	if i := slices.IndexFunc(taints, t.SameSlot); i >= 0 {
		taints[i] = t
		return taints
	}
	return append(taints, t)
}

func (n *NodeState) add(t Taint) {
	if n.keys == nil {
		n.keys = map[string]bool{}
	}
	n.Taints, n.keys[t.Key] = t.Into(n.Taints), true
}

// AddTaint adds a taint, or rewrites the one that has the same key and effect.
type AddTaint struct {
	Node  string
	Taint Taint
}

func (AddTaint) Kind() string { return "taint" }

func (a AddTaint) form(f *form) Action {
	if f.onNode(&a.Node); !f.oneTaint(&a.Taint) {
		return nil
	}
	return a
}

func (AddTaint) fromKubectl(d *decoder, n *yaml.Node) Action {
	return AddTaint{DefaultNode, d.kubectlTaint(n)}
}

func (a AddTaint) apply(s *State) {
	node := s.writeNode(a.Node)
	if node.add(a.Taint); len(node.Taints) == maxTaints+1 {
		s.fail("", "node %s has more taints at once than the limit of %d", quote(a.Node), maxTaints)
	}
	s.taint(item{}, a.Taint)
}

// RemoveTaint removes the taints with a key: all of them, or the one with Effect.
type RemoveTaint struct {
	Node   string
	Key    string
	Effect corev1.TaintEffect
}

func (RemoveTaint) Kind() string { return "untaint" }

func (a RemoveTaint) form(f *form) Action {
	f.onNode(&a.Node)
	text(f, "key", &a.Key, object.requiredText)
	text(f, "effect", &a.Effect, object.optionalText)
	share(f, &a.Key, &f.parts.Key)
	return a
}

func (RemoveTaint) fromKubectl(_ *decoder, n *yaml.Node) Action {
	t := splitTaint(strings.TrimSuffix(n.Value, "-"))
	return RemoveTaint{DefaultNode, t.Key, t.Effect}
}

func (a RemoveTaint) apply(s *State) {
	node := s.writeNode(a.Node)
	if a.Effect != "" {
		s.effect(item{}, a.Effect)
	}
	// Kubernetes adds its own taints, so those may be there without a step.
	if s.key(item{}, a.Key) && !node.keys[a.Key] && !strings.HasPrefix(a.Key, "node.kubernetes.io/") {
		s.fail("key", "no earlier step taints node %s with %s; %s", quote(a.Node), quote(a.Key),
			didYouMean(a.Key, slices.Sorted(maps.Keys(node.keys)), "check the key and the node"))
	}
	left := slices.DeleteFunc(node.Taints, func(t Taint) bool { return t.Key == a.Key && (a.Effect == "" || t.Effect == a.Effect) })
	node.Taints, s.change.Moot = left, len(left) == len(node.Taints)
}

// SetTaints replaces all the taints that the scenario put on a node, in one write.
type SetTaints struct {
	Node   string
	Taints []Taint
}

func (SetTaints) Kind() string { return "setTaints" }

func (a SetTaints) form(f *form) Action {
	f.onNode(&a.Node)
	bind(f, &a.Taints, func(o object) []Taint { return o.taints(o.required("taints")) }, func() []field {
		return []field{{"taints", listNode(a.Taints, func(t Taint) *yaml.Node { return inline(encodeTaint(t)...) }, 0)}}
	})
	share(f, &a.Taints, &f.parts.Taints)
	f.block = true
	return a
}

func (a SetTaints) apply(s *State) {
	node := s.writeNode(a.Node)
	s.taints(a.Taints)
	node.Taints = slices.DeleteFunc(node.Taints, func(t Taint) bool { return t.Key != node.Health.TaintKey() })
	for _, t := range a.Taints {
		node.add(t)
	}
}
