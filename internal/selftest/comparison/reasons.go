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
	{oracle.PodIdentity, "Kubernetes kept the timer of the pod before", inherited},
	{oracle.StaleView, "the subject waited to be sure", heldBack},
	{oracle.StaleView, "Kubernetes missed a removal behind a held watch", missedRemoval},
	{oracle.StaleView, "a taint that lost its stamp unseen may have been a new one", restampedUnseen},
	{oracle.Retry, "Kubernetes had given an eviction up", gaveUp},
	{oracle.TolerationOrder, "Kubernetes had begun to count under a toleration without a limit", countedWhileTolerated},
	{oracle.TolerationUpdate, "the deadline from before the edit was also allowed", keptOverAnEdit},
	{oracle.TaintChange, "the deadline from before the change was also allowed", keptOverAChange},
}

// backedOff holds if the first eviction came between the end of a refusal and the last retry that may follow.
func backedOff(_ Pair, sooner, _ Fate) bool {
	return slices.ContainsFunc(refusalsIn(sooner.history), func(r judge.Interval) bool {
		return sooner.Pod.Versions[0].At.To <= r.To && within(sooner.Until, r.To, r.To+longestBackOff) && sooner.dueBy(r.To)
	})
}

func refusalsIn(h *judge.History) []judge.Interval {
	refusals := slices.Clone(h.Refusals)
	for _, f := range h.WriteFaults {
		refusals = append(refusals, f.At)
	}
	return refusals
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
	return bound >= 0 && p.Subject.sooner(p.Kubernetes) && slices.ContainsFunc(p.Kubernetes.history.WatchFaults, func(f judge.WatchFault) bool {
		return f.Of == scenario.WatchedPods && within(versions[bound].At.To, f.At.From, *cmp.Or(f.Resumed, &f.At.To))
	})
}

// caughtUpApart holds if the pod went, or its countdown began, as the later subject got its watches back.
func caughtUpApart(_ Pair, sooner, later Fate) bool {
	return slices.ContainsFunc(later.history.WatchFaults, func(f judge.WatchFault) bool {
		back := judge.Interval{From: f.At.To, To: *cmp.Or(f.Resumed, &f.At.To) + sameTime}
		began := func(f Fate) bool {
			return within(f.Until, back.From, back.To) || f.countedFrom(back, f.tolerationsAt(f.Until))
		}
		// The run may have ended before a countdown from then did.
		unseen := len(running(later.tolerationsAt(back.To), later.taintsAt(awaySince(f, later.history.WatchFaults)))) == 0
		outlasts := slices.ContainsFunc(running(later.tolerationsAt(back.To), later.taintsAt(back.To)), func(t corev1.Toleration) bool {
			return float64(*t.TolerationSeconds) > (later.Until - back.To).Seconds()
		})
		return began(sooner) || began(later) || !later.Evicted && f.Of == scenario.WatchedNodes && unseen && outlasts
	})
}

// awaySince is when a fault began, or the one before, if a client may not have listed again in between.
func awaySince(f judge.WatchFault, all []judge.WatchFault) time.Duration {
	const longestPause = 1600 * time.Millisecond // client-go's, before a first new list
	for _, earlier := range all {
		if earlier.Of == f.Of && earlier.Then.Relists() && earlier.At.From < f.At.From && within(f.At.From, earlier.At.To, earlier.At.To+longestPause) {
			return earlier.At.From
		}
	}
	return f.At.From
}

// inherited holds if the pod took its name at once from one that had a countdown, and Kubernetes did not count from its creation.
func inherited(p Pair, _, _ Fate) bool {
	born := p.Kubernetes.Pod.Versions[0]
	return !p.Kubernetes.countedFrom(born.At, born.Tolerations) && slices.ContainsFunc(p.Kubernetes.history.Pods, func(old judge.Pod) bool {
		last, before := old.Versions[len(old.Versions)-1], Fate{Pod: old, history: p.Kubernetes.history}
		return old.Name == p.Kubernetes.Pod.Name && old.UID != p.Kubernetes.Pod.UID && within(last.At.To, born.At.From-moment, born.At.To) &&
			len(running(last.Tolerations, before.taintsAt(last.At.To))) > 0
	})
}

// heldBack holds if Kubernetes evicted while its watches showed nothing.
func heldBack(p Pair, _, _ Fate) bool {
	return p.Kubernetes.sooner(p.Subject) && slices.ContainsFunc(p.Kubernetes.history.WatchFaults, func(f judge.WatchFault) bool {
		return within(p.Kubernetes.Until, f.At.From, f.At.To)
	})
}

// missedRemoval holds if a taint came off behind a held watch, and Kubernetes had a countdown for it when the hold ended.
func missedRemoval(p Pair, _, _ Fate) bool {
	return p.Kubernetes.sooner(p.Subject) && slices.ContainsFunc(p.Kubernetes.history.WatchFaults, func(f judge.WatchFault) bool {
		return f.Of == scenario.WatchedNodes && f.At.To <= p.Kubernetes.Until && slices.ContainsFunc(p.Kubernetes.host().Versions, func(v judge.NodeVersion) bool {
			tolerations, since := p.Kubernetes.tolerationsAt(f.At.To), awaySince(f, p.Kubernetes.history.WatchFaults)
			return within(v.At.To, since, f.At.To) && len(running(tolerations, v.Taints)) < len(running(tolerations, p.Kubernetes.taintsAt(since)))
		})
	})
}

func restampedUnseen(p Pair, _, _ Fate) bool {
	versions := p.Subject.host().Versions
	for i := 1; i < len(versions) && versions[i].At.To <= p.Kubernetes.Until; i++ {
		if unwatched(*p.Subject.history, versions[i].At.To) && slices.ContainsFunc(versions[i].Taints, func(t judge.Taint) bool { return restamped(versions[i-1].Taints, t) }) {
			return p.Kubernetes.sooner(p.Subject)
		}
	}
	return false
}

// gaveUp holds if Kubernetes marked the pod while it could not be deleted, and then lost that deadline.
func gaveUp(p Pair, _, _ Fate) bool {
	return p.Subject.sooner(p.Kubernetes) && slices.ContainsFunc(p.Kubernetes.Pod.Versions, func(v judge.PodVersion) bool {
		return v.DisruptionTarget && v.At.To <= p.Subject.Until && slices.ContainsFunc(refusalsIn(p.Kubernetes.history), func(r judge.Interval) bool { return within(v.At.To, r.From, r.To) })
	})
}

func countedWhileTolerated(p Pair, _, _ Fate) bool {
	k := p.Kubernetes
	hides := func(at time.Duration) bool {
		return at <= k.Until && slices.ContainsFunc(k.taintsAt(at), func(t judge.Taint) bool {
			grace := rule.GraceOf(corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect}, k.tolerationsAt(at))
			return grace.Forever && grace.First.TolerationSeconds != nil
		})
	}
	return k.sooner(p.Subject) && (slices.ContainsFunc(k.Pod.Versions, func(v judge.PodVersion) bool { return hides(v.At.To) }) ||
		slices.ContainsFunc(k.host().Versions, func(v judge.NodeVersion) bool { return hides(v.At.To) }))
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

// keptOverAChange holds if a change of taints changed the limits that run for the pod, or all of their keys, and Kubernetes did not count from it.
func keptOverAChange(p Pair, sooner, _ Fate) bool {
	versions := p.Subject.host().Versions
	for i := 1; i < len(versions) && versions[i].At.To <= sooner.Until; i++ {
		tolerations := p.Subject.tolerationsAt(versions[i].At.To)
		before, now := running(tolerations, versions[i-1].Taints), running(tolerations, versions[i].Taints)
		handedOver := !slices.ContainsFunc(before, func(old corev1.Toleration) bool {
			return marksFailure(judge.Taint{Key: old.Key, Effect: old.Effect}) || slices.ContainsFunc(now, func(t corev1.Toleration) bool { return t.Key == old.Key })
		})
		if len(before) > 0 && len(now) > 0 && (handedOver || !maps.Equal(limits(before), limits(now))) && !p.Kubernetes.countedFrom(versions[i].At, now) {
			return true
		}
	}
	return false
}
