package mutants

import (
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// trackingMutants know the rule, and lose track of what changes.
var trackingMutants = []Mutant{
	{
		// https://github.com/kubernetes/kubernetes/issues/108982
		Name: "ignores-shortened-tolerations", Blame: blame{oracle.TolerationUpdate},
		fault: sticks(func(r revision) bool { return r.event == podUpdated && r.moves() && r.fresh.Before(r.held) }),
	},
	{
		// https://github.com/kubernetes/kubernetes/issues/102993
		Name: "ignores-lengthened-tolerations", Blame: blame{oracle.TolerationUpdate},
		fault: sticks(func(r revision) bool { return r.event == podUpdated && r.moves() && r.fresh.After(r.held) }),
	},
	{
		Name: "first-taint-fixes-the-deadline", Blame: blame{oracle.TaintChange},
		fault: sticks(func(r revision) bool { return r.event == nodeUpdated && r.moves() }),
	},
	{
		// A taint that is tolerated forever has no countdown to move, so its new date shows only after an edit.
		Name: "any-new-taint-restarts-the-count", Blame: blame{oracle.TaintChange},
		Also: blame{oracle.TolerationSeconds, oracle.TolerationUpdate},
		fault: func(s *seams) {
			s.remember = func(old, current []taint) []taint {
				if slices.EqualFunc(old, current, taint.same) {
					return old
				}
				return current
			}
		},
	},
	{
		Name: "returning-taint-keeps-its-date", Blame: blame{oracle.TolerationSeconds},
		fault: func(s *seams) {
			first := map[[2]string]taint{}
			s.remember = func(_, current []taint) []taint {
				for i, t := range current {
					if old, ok := first[[2]string{t.node, t.Key}]; ok && t.same(old) {
						current[i] = old
					}
					first[[2]string{t.node, t.Key}] = current[i]
				}
				return current
			}
		},
	},
	{
		Name: "untainting-does-not-cancel", Blame: blame{oracle.Cancellation},
		fault: sticks(func(r revision) bool { return r.event != podDeleted && r.cancels() && !r.tainted }),
	},
	{
		// https://github.com/kubernetes/kubernetes/issues/90794
		Name: "cancels-only-on-a-clean-node", Blame: blame{oracle.Cancellation},
		fault: sticks(func(r revision) bool { return r.cancels() && r.tainted }),
	},
	{
		Name: "edit-to-infinite-does-not-cancel", Blame: blame{oracle.Cancellation},
		fault: sticks(func(r revision) bool { return r.event == podUpdated && r.cancels() }),
	},
	{
		Name: "ignores-node-events", Blame: blame{oracle.Untolerated}, Also: blame{oracle.TolerationSeconds, oracle.Cancellation}, Ambiguous: true,
		fault: sticks(func(r revision) bool { return r.event == nodeUpdated }),
	},
	{
		Name: "misses-pods-from-before-its-start", Blame: tooLate,
		fault: overlooks(podListed),
	},
	{
		Name: "misses-pods-bound-later", Blame: tooLate,
		fault: overlooks(podBound),
	},
	{
		// https://github.com/kubernetes/kubernetes/issues/107543
		Name: "evicts-a-name-only-once", Blame: tooLate,
		fault: func(s *seams) {
			s.succeed = func(successor, predecessor *pod) { successor.settled = predecessor.settled }
		},
	},
	{
		Name: "replacement-inherits-the-countdown", Blame: blame{oracle.PodIdentity},
		fault: func(s *seams) {
			s.succeed = func(successor, predecessor *pod) {
				if time.Since(predecessor.gone) < 10*time.Millisecond && predecessor.deadline.After(time.Now()) {
					successor.inherited = &predecessor.deadline
				}
			}
			s.revise = func(r revision) time.Time {
				// To keep it past a cancellation would be a second fault.
				if r.pod.hadOwnDeadline && r.fresh.Equal(never) {
					r.pod.inherited = nil
				}
				r.pod.hadOwnDeadline = !r.fresh.Equal(never)
				if inherited := r.pod.inherited; inherited != nil && r.event != podDeleted {
					return earliest([]time.Time{*inherited, r.fresh})
				}
				return r.fresh
			}
		},
	},
}

// sticks keeps the deadline that is held, when it should not.
func sticks(when func(revision) bool) func(*seams) {
	return func(s *seams) {
		s.revise = func(r revision) time.Time {
			if when(r) {
				return r.held
			}
			return r.fresh
		}
	}
}

// overlooks never evicts a pod that has had that event.
func overlooks(missed event) func(*seams) {
	return sticks(func(r revision) bool {
		r.pod.overlooked = r.pod.overlooked || r.event == missed
		return r.pod.overlooked
	})
}
