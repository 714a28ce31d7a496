package generate

import (
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/pkg/scenario"
)

// never is later than any scenario ends, and small enough to add to.
const never = 100 * 365 * 24 * time.Hour

// world follows a scenario step by step, to tell which steps make sense next
// and when something may happen. It only steers; the oracle does the judging.
type world struct {
	now   time.Duration
	nodes []*node
	// pods are those that the scenario has not removed, evicted or not.
	pods []*pod
	// deadlines are the instants at which some reading of the rule evicts a pod.
	// Stale ones stay, because a faulty subject may still act on them.
	deadlines []time.Duration
	// recoveries are the instants at which an outage or a refusal ends.
	recoveries []time.Duration
	// refusedSince is when the first refusal began, and retried when the last
	// refused eviction must have gone through.
	refusedSince, retried time.Duration
	// exposed is true once any pod has been on a node with a NoExecute taint.
	exposed bool
	// openEnded is true once a pod may outlast the deadlines noted: it was given
	// more time when all but due, its timeAdded is yet to come, or the subject restarted.
	openEnded bool
}

type node struct {
	name    string
	taints  []taint
	written bool
	deleted bool
}

type taint struct {
	scenario.Taint
	since time.Duration
}

type pod struct {
	name        string
	node        string
	bound       time.Duration
	tolerations []corev1.Toleration
	finished    bool
	due         time.Duration
	// gone means that it has been due for too long to be still there.
	gone bool
}

func replay(steps []scenario.Step) *world {
	w := &world{}
	for _, step := range steps {
		w.apply(step)
	}
	return w
}

func (w *world) apply(step scenario.Step) {
	w.now = step.At
	for _, p := range w.pods {
		p.gone = p.gone || max(p.due, w.calm())+Margin <= w.now
	}
	switch a := step.Action.(type) {
	case scenario.CreatePod:
		w.removePod(a.Name)
		w.pods = append(w.pods, &pod{name: a.Name, node: a.Node, bound: w.now, tolerations: a.Tolerations, due: never})
	case scenario.DeletePod:
		w.removePod(a.Pod)
	case scenario.BindPod:
		if p := w.pod(a.Pod); p != nil {
			p.node, p.bound = a.Node, w.now
		}
	case scenario.FinishPod:
		if p := w.pod(a.Pod); p != nil {
			p.finished = true
		}
	case scenario.SetTolerations:
		if p := w.pod(a.Pod); p != nil {
			p.tolerations = a.Tolerations
		}
	case scenario.AddTaint, scenario.RemoveTaint, scenario.SetTaints:
		n := w.node(taintedNode(a))
		n.write(taintsAfter(n.current(), a), w.now)
	case scenario.DeleteNode:
		w.node(a.Node).deleted = true
	case scenario.RestartController:
		w.recoveries, w.openEnded = append(w.recoveries, w.now+a.Down), true
		for _, p := range w.pods {
			w.reckon(p, w.now+a.Down)
		}
	case scenario.APIFault:
		end := w.now + a.RefuseDeletes
		w.recoveries = append(w.recoveries, end)
		if w.retried == 0 {
			w.refusedSince = w.now
		}
		w.retried = end + max(leastRetryTime, end-w.refusedSince)
	}
	for _, p := range w.pods {
		if p.due == never {
			w.reckon(p, w.now)
		} else {
			w.reckon(p, never)
		}
	}
}

// reckon works out when p is due, and notes each deadline that it could be
// given, also by a subject that counts afresh from recount.
func (w *world) reckon(p *pod, recount time.Duration) {
	if p.node == "" || p.gone {
		return
	}
	due := never
	for _, t := range w.node(p.node).taints {
		if t.Effect != corev1.TaintEffectNoExecute {
			continue
		}
		w.exposed = true
		seen := max(t.since, p.bound)
		start := seen
		if t.TimeAdded != nil {
			start = max(*t.TimeAdded, p.bound)
			w.openEnded = w.openEnded || start > seen
		}
		tolerated := w.now
		for _, toleration := range p.tolerations {
			if !matches(toleration, t.Taint) {
				continue
			}
			stay := stayOf(toleration)
			tolerated = max(tolerated, min(start, seen)+stay)
			w.note(start + stay)
			w.note(seen + stay)
			w.note(recount + stay)
		}
		due = min(due, tolerated)
	}
	if due > never/2 {
		due = never
	}
	w.openEnded = w.openEnded || p.due < w.now+Margin && due > max(p.due, w.now)
	p.due = due
}

// calm is when the last outage or refusal stops excusing a subject.
func (w *world) calm() time.Duration {
	calm := w.retried
	for _, end := range w.recoveries {
		calm = max(calm, end)
	}
	return calm
}

func (w *world) note(deadline time.Duration) {
	if deadline > w.now && deadline < never/2 && !slices.Contains(w.deadlines, deadline) {
		w.deadlines = append(w.deadlines, deadline)
	}
}

func (w *world) node(name string) *node {
	for _, n := range w.nodes {
		if n.name == name {
			return n
		}
	}
	w.nodes = append(w.nodes, &node{name: name})
	return w.nodes[len(w.nodes)-1]
}

func (w *world) pod(name string) *pod {
	for _, p := range w.pods {
		if p.name == name {
			return p
		}
	}
	return nil
}

func (w *world) removePod(name string) {
	w.pods = slices.DeleteFunc(w.pods, func(p *pod) bool { return p.name == name })
}

func (n *node) current() []scenario.Taint {
	taints := make([]scenario.Taint, len(n.taints))
	for i, t := range n.taints {
		taints[i] = t.Taint
	}
	return taints
}

func (n *node) write(taints []scenario.Taint, now time.Duration) {
	next := make([]taint, len(taints))
	for i, t := range taints {
		next[i] = taint{t, now}
		for _, old := range n.taints {
			if sameSlot(old.Taint, t) && old.Value == t.Value {
				next[i].since = old.since
			}
		}
	}
	n.taints, n.written = next, true
}

// sameSlot reports whether a node can hold only one of the two taints.
func sameSlot(a, b scenario.Taint) bool { return a.Key == b.Key && a.Effect == b.Effect }

// taintedNode returns the node whose taints an action writes, or "".
func taintedNode(action scenario.Action) string {
	switch a := action.(type) {
	case scenario.AddTaint:
		return a.Node
	case scenario.RemoveTaint:
		return a.Node
	case scenario.SetTaints:
		return a.Node
	}
	return ""
}

// taintsAfter returns what an action makes of taints, which it may overwrite.
func taintsAfter(taints []scenario.Taint, action scenario.Action) []scenario.Taint {
	switch a := action.(type) {
	case scenario.AddTaint:
		if i := slices.IndexFunc(taints, func(t scenario.Taint) bool { return sameSlot(t, a.Taint) }); i >= 0 {
			taints[i] = a.Taint
			return taints
		}
		return append(taints, a.Taint)
	case scenario.RemoveTaint:
		return slices.DeleteFunc(taints, func(t scenario.Taint) bool {
			return t.Key == a.Key && (a.Effect == "" || t.Effect == a.Effect)
		})
	case scenario.SetTaints:
		return slices.Clone(a.Taints)
	}
	return taints
}

func matches(toleration corev1.Toleration, t scenario.Taint) bool {
	if toleration.Effect != "" && toleration.Effect != t.Effect || toleration.Key != "" && toleration.Key != t.Key {
		return false
	}
	switch toleration.Operator {
	case corev1.TolerationOpExists:
		return true
	case corev1.TolerationOpGt, corev1.TolerationOpLt:
		bound, _ := strconv.Atoi(toleration.Value)
		value, err := strconv.Atoi(t.Value)
		return err == nil && value != bound && (value > bound) == (toleration.Operator == corev1.TolerationOpGt)
	}
	return toleration.Value == t.Value
}

func stayOf(toleration corev1.Toleration) time.Duration {
	if toleration.TolerationSeconds == nil {
		return never
	}
	return time.Duration(min(max(*toleration.TolerationSeconds, 0), int64(never/time.Second))) * time.Second
}
