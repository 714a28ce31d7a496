package generate

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// never is later than any scenario ends, and small enough to add to.
const never = 100 * 365 * 24 * time.Hour

// world follows a scenario's state, to tell when something may happen. It only
// steers; the oracle does the judging.
type world struct {
	scenario.State
	// pods are those that the scenario has not removed, evicted or not.
	pods      []*pod
	workloads []workload
	// taints has the taints of each node that a step has written.
	taints map[string][]taint
	// reported is when a step last changed what each node's kubelet reports.
	reported map[string]time.Duration
	// deadlines are the instants at which some reading of the rule evicts a pod.
	// Stale ones stay, because a faulty subject may still act on them.
	deadlines []time.Duration
	// recoveries are the instants at which an outage or a refusal ends.
	recoveries []time.Duration
	// retried is when the last refused eviction must have gone through.
	retried time.Duration
	// exposed is true once any pod has been on a node with a NoExecute taint.
	exposed bool
	// devicesTainted is true once a step has tainted a device.
	devicesTainted bool
	// openEnded is true once a pod may outlast the deadlines noted: it was given
	// more time when all but due, its timeAdded is yet to come, or the subject restarted.
	openEnded bool
}

type taint struct {
	scenario.Taint
	since time.Duration
}

type workload struct {
	*scenario.PodState
	since time.Duration
}

type pod struct {
	*scenario.PodState
	due time.Duration
	// gone means that it has been due for too long to be still there.
	gone bool
}

func replay(steps []scenario.Step) *world {
	w := &world{taints: map[string][]taint{}, reported: map[string]time.Duration{}}
	for _, step := range steps {
		w.apply(step)
	}
	return w
}

func (w *world) apply(step scenario.Step) {
	for _, p := range w.pods {
		p.gone = p.gone || max(p.due, w.calm())+Margin <= step.At
	}
	pods, outages, refusals := len(w.Pods), len(w.Outages), len(w.Refusals)
	faults := len(w.LinkFaults)
	change := w.Apply(step)
	for _, remade := range change.Remade {
		delete(w.taints, remade.Name)
	}
	if change.Node != nil {
		w.write(change.Node)
	}
	if change.Reported {
		w.reported[change.Node.Name], w.openEnded = w.Now, true
	}
	w.devicesTainted = w.devicesTainted || scenario.Is[scenario.TaintDevice](step) || len(w.Rules) > 0
	for _, created := range w.Pods[pods:] {
		if created.Workload != nil {
			w.workloads = append(w.workloads, workload{created, w.Now})
		} else {
			w.pods = append(w.pods, &pod{PodState: created, due: never})
		}
	}
	w.pods = slices.DeleteFunc(w.pods, func(p *pod) bool { return p.Deleted() })
	w.reckonWorkloads()
	for _, outage := range w.Outages[outages:] {
		w.recoveries, w.openEnded = append(w.recoveries, outage.To), true
		for _, p := range w.pods {
			w.reckon(p, outage.To)
		}
	}
	for _, fault := range w.LinkFaults[faults:] {
		w.noteLinkFault(fault)
	}
	for _, refusal := range w.Refusals[refusals:] {
		w.recoveries = append(w.recoveries, refusal.To)
		w.retried = refusal.To + max(leastRetryTime, refusal.To-w.Refusals[0].From)
	}
	for _, p := range w.pods {
		if p.due == never {
			w.reckon(p, w.Now)
		} else {
			w.reckon(p, never)
		}
	}
}

// reckon works out when p is due, and notes each deadline that it could be
// given, also by a subject that counts afresh from recount.
func (w *world) reckon(p *pod, recount time.Duration) {
	if p.Node == "" || p.gone {
		return
	}
	due := min(w.reckonDevices(p, recount), w.reckonFailure(p, recount))
	for _, t := range w.taints[p.Node] {
		if t.Effect != corev1.TaintEffectNoExecute {
			continue
		}
		w.exposed = true
		seen := max(t.since, p.Bound)
		start := seen
		if t.TimeAdded != nil {
			start = max(*t.TimeAdded, p.Bound)
			w.openEnded = w.openEnded || start > seen
		}
		due = min(due, w.tolerated(t.Taint, p.Tolerations, start, seen, recount))
	}
	if due > never/2 {
		due = never
	}
	w.openEnded = w.openEnded || p.due < w.Now+Margin && due > max(p.due, w.Now)
	p.due = due
}

// tolerated returns until when a taint is, and notes the deadline from each start that a subject might take.
func (w *world) tolerated(t scenario.Taint, tolerations []corev1.Toleration, start, seen, recount time.Duration) time.Duration {
	tolerated := w.Now
	for _, toleration := range tolerations {
		if !toleration.ToleratesTaint(klog.Logger{}, &corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect}, true) {
			continue
		}
		stay := stayOf(toleration)
		tolerated = max(tolerated, min(start, seen)+stay)
		w.note(start + stay)
		w.note(seen + stay)
		w.note(recount + stay)
	}
	return tolerated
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
	if deadline > w.Now && deadline < never/2 && !slices.Contains(w.deadlines, deadline) {
		w.deadlines = append(w.deadlines, deadline)
	}
}

func (w *world) pod(name string) *pod {
	for _, p := range w.pods {
		if p.Name == name {
			return p
		}
	}
	return nil
}

func (w *world) write(node *scenario.NodeState) {
	next := make([]taint, len(node.Taints))
	for i, t := range node.Taints {
		next[i] = taint{t, w.Now}
		for _, old := range w.taints[node.Name] {
			if old.SameSlot(t) && old.Value == t.Value {
				next[i].since = old.since
			}
		}
	}
	w.taints[node.Name] = next
}

func stayOf(toleration corev1.Toleration) time.Duration {
	if toleration.TolerationSeconds == nil {
		return never
	}
	return time.Duration(min(max(*toleration.TolerationSeconds, 0), int64(never/time.Second))) * time.Second
}
