package comparison

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/rule"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// Name is the requirement that calls for a difference. If Kubernetes kept within it, a reason follows.
type Name string

const (
	// Same is for a pod that went at the same time under both subjects, or under neither.
	Same Name = "same"
	// Tied is for one that a step spared in the moment between the two subjects' deletes.
	Tied Name = "same, but for a step within 0.2s"
	// Unlike is for one whose two runs cannot be compared: node lifecycle takes a zone's nodes in no fixed order.
	Unlike Name = "its node was tainted at another time"
)

const (
	// slack is how late a subject may be, and longestBackOff how long the reference puts a retry off at most.
	slack          = judge.MinSlack
	longestBackOff = 30 * time.Second
	// moment is more than Kubernetes needs to notice that its caches are full, or to try again.
	moment = 200 * time.Millisecond
)

// reason is a case in which the rule allows both times, because the subjects cannot know the same things.
type reason struct {
	requirement oracle.Requirement
	story       string
	holds       func(p Pair, sooner, later Fate) bool
}

var reasons = []reason{
	{oracle.Retry, "each backs off in its own way", backedOff},
	{oracle.RecoveredNode, "the node had time to report", awaited},
	{oracle.TimeAdded, "a taint came with an old timeAdded while the subject was away", backdatedWhileAway},
	{oracle.TimeAdded, "Kubernetes counted afresh from a restart", countedAfresh},
	{oracle.TimeAdded, "Kubernetes counted from when it heard of the binding", boundUnseen},
	{oracle.Resync, "each caught up in its own time", caughtUpApart},
	{oracle.StaleView, "the subject waited to be sure", heldBack},
	{oracle.TolerationUpdate, "the deadline from before the edit was also allowed", keptOverAnEdit},
	{oracle.TaintChange, "the deadline from before the change was also allowed", keptOverAChange},
}

func (p Pair) name() Name {
	sooner, later := p.Kubernetes, p.Subject
	if later.sooner(sooner) {
		sooner, later = later, sooner
	}
	switch {
	case p.Subject.Wrong != nil:
		return ""
	case !sooner.sooner(later):
		return Same
	case p.Kubernetes.Wrong != nil && p.Kubernetes.Wrong.Waived:
		return Name(p.Kubernetes.Wrong.Requirement)
	}
	for _, r := range reasons {
		if r.holds(p, sooner, later) {
			return Name(string(r.requirement) + ": " + r.story)
		}
	}
	switch {
	case tied(p, sooner, later):
		return Tied
	case !slices.EqualFunc(sooner.failures(sooner.Until), later.failures(sooner.Until), func(a, b time.Duration) bool { return (a - b).Abs() <= sameTime }):
		return Unlike
	}
	return ""
}

// tied holds if the subject evicted the pod just before a step, or Kubernetes just before or after one, and the other did not.
// The subject may not act after the step: that is how a pod would lose its notice.
func tied(p Pair, sooner, _ Fate) bool {
	return slices.ContainsFunc(sooner.history.Steps, func(s judge.StepRecord) bool {
		return within(s.At.To, sooner.Until+noSlack, sooner.Until+moment) || p.Kubernetes.sooner(p.Subject) && within(s.At.To, sooner.Until-moment/10, sooner.Until-noSlack)
	})
}

func within(at, from, to time.Duration) bool { return from <= at && at <= to }

// backedOff holds if the first eviction came between the end of a refusal and the last retry that may follow.
func backedOff(_ Pair, sooner, _ Fate) bool {
	h := sooner.history
	refusals := slices.Clone(h.Refusals)
	for _, f := range h.WriteFaults {
		refusals = append(refusals, f.At)
	}
	return slices.ContainsFunc(refusals, func(r judge.Interval) bool { return within(sooner.Until, r.To, r.To+longestBackOff) })
}

// awaited holds if Kubernetes evicted from a failed node that the subject, which had just started, gave its grace period.
func awaited(p Pair, _, _ Fate) bool {
	h := p.Subject.history
	return p.Kubernetes.sooner(p.Subject) && slices.ContainsFunc(p.Kubernetes.taintsAt(p.Kubernetes.Until), marksFailure) &&
		slices.ContainsFunc(h.Outages, func(o judge.Outage) bool {
			return within(p.Kubernetes.Until, o.Started, o.Ready+h.Conditions.RecoveryWait.To)
		})
}

// backdatedWhileAway holds if the subject may have believed a timeAdded that nobody saw to be false.
func backdatedWhileAway(p Pair, _, _ Fate) bool {
	versions := p.Subject.host().Versions
	for i, v := range versions {
		if _, away := outageAt(*p.Subject.history, v.At.To); away && v.At.To <= p.Subject.Until && slices.ContainsFunc(v.Taints, func(t judge.Taint) bool {
			stood := i > 0 && slices.ContainsFunc(versions[i-1].Taints, func(old judge.Taint) bool { return old.Key == t.Key && old.Effect == t.Effect })
			return !stood && t.TimeAdded != nil && *t.TimeAdded < v.At.To-2*sameTime
		}) {
			return p.Subject.sooner(p.Kubernetes)
		}
	}
	return false
}

// countedAfresh holds if the subject evicted the pod within its toleration of a start, which Kubernetes never does.
func countedAfresh(p Pair, _, _ Fate) bool {
	return p.Subject.sooner(p.Kubernetes) && slices.ContainsFunc(p.Subject.history.Outages, func(o judge.Outage) bool {
		return o.Started <= p.Subject.Until && p.Subject.Pod.Versions[0].At.To <= o.Started && slices.ContainsFunc(p.Subject.taintsAt(o.Started), func(t judge.Taint) bool {
			return slices.ContainsFunc(p.Subject.tolerationsAt(p.Subject.Until), func(own corev1.Toleration) bool {
				related := own.Key == t.Key || marksFailure(t) && marksFailure(judge.Taint{Key: own.Key, Effect: own.Effect})
				return related && own.TolerationSeconds != nil && (p.Subject.Until-o.Started+sameTime/2).Seconds() < float64(*own.TolerationSeconds)
			})
		})
	})
}

func boundUnseen(p Pair, _, _ Fate) bool {
	versions := p.Subject.Pod.Versions
	bound := slices.IndexFunc(versions, func(v judge.PodVersion) bool { return v.Node != "" })
	return bound >= 0 && p.Subject.sooner(p.Kubernetes) && slices.ContainsFunc(p.Subject.history.WatchFaults, func(f judge.WatchFault) bool {
		return f.Of == scenario.WatchedPods && within(versions[bound].At.To, f.At.From, f.At.To)
	})
}

// caughtUpApart holds if the pod went, or its later countdown began, as the later subject got its watches back.
func caughtUpApart(_ Pair, sooner, later Fate) bool {
	return slices.ContainsFunc(later.history.WatchFaults, func(f judge.WatchFault) bool {
		back := judge.Interval{From: f.At.To, To: *cmp.Or(f.Resumed, &f.At.To) + sameTime}
		return within(sooner.Until, back.From, back.To) || within(later.Until, back.From, back.To) || later.countedFrom(back, later.tolerationsAt(later.Until))
	})
}

// heldBack holds if Kubernetes evicted while its watches showed nothing.
func heldBack(p Pair, _, _ Fate) bool {
	return p.Kubernetes.sooner(p.Subject) && slices.ContainsFunc(p.Kubernetes.history.WatchFaults, func(f judge.WatchFault) bool {
		return within(p.Kubernetes.Until, f.At.From, f.At.To)
	})
}

// keptOverAnEdit holds if an edit changed a limit, and Kubernetes did not count from it.
func keptOverAnEdit(p Pair, sooner, _ Fate) bool {
	versions := p.Subject.Pod.Versions
	for i := 1; i < len(versions) && versions[i].At.To <= sooner.Until; i++ {
		// The last of a pinned list stands for what was written, and has no limit.
		if before, now := versions[i-1].Tolerations, versions[i].Tolerations; !reflect.DeepEqual(before[:len(before)-1], now[:len(now)-1]) && !p.Kubernetes.countedFrom(versions[i].At, now) {
			return true
		}
	}
	return false
}

// keptOverAChange holds if a change of taints changed the limits that run for the pod, and Kubernetes did not count from it.
func keptOverAChange(p Pair, sooner, _ Fate) bool {
	versions := p.Subject.host().Versions
	for i := 1; i < len(versions) && versions[i].At.To <= sooner.Until; i++ {
		running := func(taints []judge.Taint) []corev1.Toleration {
			return slices.DeleteFunc(slices.Clone(p.Subject.tolerationsAt(versions[i].At.To)), func(own corev1.Toleration) bool {
				return own.TolerationSeconds == nil ||
					!slices.ContainsFunc(taints, func(t judge.Taint) bool { return own.Key == t.Key && own.Value == t.Value && own.Effect == t.Effect })
			})
		}
		before, now := running(versions[i-1].Taints), running(versions[i].Taints)
		if len(before) > 0 && len(now) > 0 && !maps.Equal(limits(before), limits(now)) && !p.Kubernetes.countedFrom(versions[i].At, now) {
			return true
		}
	}
	return false
}

// limits is the set of the tolerations' seconds.
func limits(tolerations []corev1.Toleration) map[int64]bool {
	seconds := map[int64]bool{}
	for _, t := range tolerations {
		if t.TolerationSeconds != nil {
			seconds[*t.TolerationSeconds] = true
		}
	}
	return seconds
}

func (f Fate) countedFrom(start judge.Interval, tolerations []corev1.Toleration) bool {
	return f.Evicted && slices.ContainsFunc(tolerations, func(t corev1.Toleration) bool {
		seconds := t.TolerationSeconds
		return seconds != nil && *seconds <= rule.MostSeconds && within(f.Until-time.Duration(max(*seconds, 0))*time.Second, start.From, start.To+noSlack)
	})
}

func (f Fate) tolerationsAt(at time.Duration) (tolerations []corev1.Toleration) {
	for _, v := range f.Pod.Versions {
		if v.At.To <= at {
			tolerations = v.Tolerations
		}
	}
	return tolerations
}

func (f Fate) taintsAt(at time.Duration) (taints []judge.Taint) {
	for _, v := range f.host().Versions {
		if v.At.To <= at {
			taints = v.Taints
		}
	}
	return taints
}

// failures are the times at which the pod's node got a failure taint.
func (f Fate) failures(until time.Duration) (times []time.Duration) {
	failed := false
	for _, v := range f.host().Versions {
		was := failed
		if failed = slices.ContainsFunc(v.Taints, marksFailure); failed && !was && v.At.To <= until {
			times = append(times, v.At.To)
		}
	}
	return times
}

// host is the pod's node, or an empty one.
func (f Fate) host() judge.Node {
	name := f.Pod.Versions[len(f.Pod.Versions)-1].Node
	if i := slices.IndexFunc(f.history.Nodes, func(n judge.Node) bool { return n.Name == name }); i >= 0 {
		return f.history.Nodes[i]
	}
	return judge.Node{}
}
