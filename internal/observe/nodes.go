package observe

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/infra/mark"
)

type node struct {
	holder
	name string
	// pods are those on it that have not begun to go.
	pods map[*pod]struct{}
}

func (l *Ledger) node(name string) *node {
	n := l.nodes[name]
	if n == nil {
		n = &node{name: name, pods: map[*pod]struct{}{}}
		l.nodes[name] = n
	}
	return n
}

func (h *holder) obsolete(before time.Time) bool {
	return (len(h.states) == 0 || h.current().deleted) && h.lastSeen.Before(before)
}

func (l *Ledger) seeNode(s Sighting) {
	if s.Name == "" {
		l.Hole(s.Span)
		return
	}
	n, o := l.node(s.Name), s.Object
	next, known := n.current(), len(n.states) > 0
	var taints []Taint
	switch {
	case s.Verb == Listed && known && !l.options.Live: // A log knows better than a dump.
		return
	case s.Verb == Vanished || s.Verb == Deleted && (o == nil || len(o.Finalizers) == 0):
		next = holderState{deleted: true, ready: next.ready}
	case o == nil && s.Verb == StatusSet, s.Partial && s.Verb == StatusSet && !known:
		return
	case o == nil:
		n.blind.add(Span{s.From, endless})
		n.lastSeen = s.To
		return
	case s.Partial && s.Verb == StatusSet:
		if _, blind := n.blind.meeting(s.Span); blind {
			return
		}
		for _, held := range next.taints {
			taints = append(taints, held.Taint)
		}
		next.takeHealth(o)
	case s.Partial:
		taints, next.deleted = o.Spec.Taints, false
	default:
		taints, next = o.Spec.Taints, holderState{}
		next.takeHealth(o)
	}
	if _, holed := l.holes.meeting(Span{n.lastSeen.Add(time.Nanosecond), s.From}); holed && known {
		s.SetsTaints = false // It may only repeat what a write in the hole did.
	}
	if n.write(next, taints, s, l.vague()) {
		for p := range n.pods {
			l.reckon(p, s.To)
		}
	}
}

// takeHealth keeps what a patch leaves out.
func (s *holderState) takeHealth(o *Object) {
	ready := o.condition(string(corev1.NodeReady))
	s.ready = cmp.Or(ready.Status, s.ready)
	s.shuttingDown = s.ready != string(corev1.ConditionTrue) && (ready.Message == mark.ShutdownMessage || ready.Message == "" && s.shuttingDown)
}
