package mutants

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

// The deadlines of a pod that does not tolerate a taint, and of one that may stay.
var (
	atOnce = time.Time{}
	never  = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)
)

// seams are the controller's decisions.
type seams struct {
	// evicts reports whether a taint is of a kind that evicts.
	evicts  func(corev1.Taint) bool
	matches func(corev1.Toleration, corev1.Taint) bool
	// grace picks the seconds from one or more matching tolerations; nil is for ever.
	grace    func([]corev1.Toleration) *int64
	duration func(seconds int64) time.Duration
	start    func(taint, *pod) time.Time
	// combine makes the pod's deadline from those of one or more taints.
	combine func([]time.Time) time.Time

	taintsOn func(nodes map[string][]taint, name string) []taint
	// remember dates a node's new taints, which all arrive dated now, by its old ones.
	remember func(old, current []taint) []taint
	// revise returns the deadline to hold after an event.
	revise func(revision) time.Time
	// succeed is told of a new pod, and of the last pod that had its name.
	succeed func(successor, predecessor *pod)

	lag time.Duration
	// attempts bounds the tries at one eviction; 0 is no bound.
	attempts int
	// victims returns the pods to delete when one is due.
	victims func(c *controller, due *pod) []*pod
	remove  func(context.Context, *controller, *corev1.Pod, metav1.DeleteOptions) error
	// skips reports whether a node is left alone.
	skips         func(*corev1.Node) bool
	skipCondition bool
	clearsTaints  bool
	// freezes ends all work after one eviction.
	freezes bool

	// source returns what an informer lists and watches.
	source func(resource string, sound *cache.ListWatch) *cache.ListWatch
	// trustsNodes leaves out the fresh read, trustsPods the lock on the pod's version, and unconditional that on a delete's UID too.
	trustsNodes, trustsPods, unconditional bool
	// resends is how often client-go may send a throttled write again by itself.
	resends                                                             int
	ignoresServerErrors, ignoresFailedReads, trustsOldRead, skipsMarked bool
}

type event int

const (
	podListed event = iota // it was there when the controller started
	podAdded
	podBound
	podUpdated
	podDeleted
	nodeUpdated
)

// revision is a deadline about to be replaced.
type revision struct {
	event       event
	pod         *pod
	held, fresh time.Time
	// tainted is true if the pod's node has a taint that evicts.
	tainted bool
}

// moves reports whether one countdown is giving way to another.
func (r revision) moves() bool { return counting(r.held) && counting(r.fresh) }

func (r revision) cancels() bool { return counting(r.held) && r.fresh.Equal(never) }

func counting(deadline time.Time) bool { return !deadline.Equal(atOnce) && !deadline.Equal(never) }

func soundSeams() seams {
	return seams{
		evicts:   func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectNoExecute },
		matches:  matches,
		grace:    shortestUnlessInfinite,
		duration: saturated,
		start:    taint.startFor,
		combine:  earliest,
		taintsOn: func(nodes map[string][]taint, name string) []taint { return nodes[name] },
		remember: keepDates,
		revise:   func(r revision) time.Time { return r.fresh },
		remove:   plainDelete,
		skips:    func(*corev1.Node) bool { return false },
		succeed:  func(_, _ *pod) {},
		source:   func(_ string, sound *cache.ListWatch) *cache.ListWatch { return sound },
		victims:  func(_ *controller, due *pod) []*pod { return []*pod{due} },
	}
}

func matches(toleration corev1.Toleration, t corev1.Taint) bool {
	return (toleration.Key == "" || toleration.Key == t.Key) &&
		(toleration.Effect == "" || toleration.Effect == t.Effect) &&
		(toleration.Operator == corev1.TolerationOpExists || toleration.Value == t.Value)
}

// shortestUnlessInfinite makes the opposite choice to the reference, where the rule leaves one.
func shortestUnlessInfinite(matching []corev1.Toleration) *int64 {
	shortest := matching[0].TolerationSeconds
	for _, t := range matching {
		if t.TolerationSeconds == nil {
			return nil
		}
		if *t.TolerationSeconds < *shortest {
			shortest = t.TolerationSeconds
		}
	}
	return shortest
}

func saturated(seconds int64) time.Duration {
	const centuries = 200 * 365 * 24 * 60 * 60
	return time.Duration(min(max(seconds, 0), centuries)) * time.Second
}

func keepDates(old, current []taint) []taint {
	for i, t := range current {
		if j := slices.IndexFunc(old, t.same); j >= 0 {
			current[i] = old[j]
		} else if j := slices.IndexFunc(old, taint.marksFailure); j >= 0 && t.marksFailure() {
			current[i].since = cmp.Or(old[j].since, old[j].start())
		}
	}
	return current
}

func earliest(deadlines []time.Time) time.Time { return slices.MinFunc(deadlines, time.Time.Compare) }

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
