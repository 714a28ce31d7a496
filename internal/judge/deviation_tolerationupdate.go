package judge

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// toleration-update: editing a pod's tolerations moves its deadline to the one that they now give, from the same start.
// If the edit puts a limit on a toleration that had none, the limit may also count from the edit.
//
// It applies if the pod is edited beside a NoExecute taint. The waiver lets a subject keep the deadline that it had,
// or count afresh from the edit. It excuses no eviction once no countdown is left, and no delay for an untolerated taint.
var tolerationUpdate = deviation{
	waiver:   setOf(oracle.TolerationUpdate),
	applies:  func(p *life) bool { return p.taintedViews() > 1 },
	holds:    keepingDeadlinesOver(func(before, now *view, _ choices) bool { return edited(before, now) }),
	leftOpen: func(p *life) bool { return p.everSeen(func(v *view) bool { return len(v.pod.limitings) > 0 }) },
	story: func(p *life, v *view) string {
		return cmp.Or(p.lastMove(v, edited).pod.story, v.why())
	},
}

// limiting has the tolerations before an edit, and the latest that a subject may have heard of it.
// One that was away cannot tell what they were, and is given a catch-all.
type limiting struct {
	before []corev1.Toleration
	heard  time.Duration
}

// limitedBy is the latest time from which the pod's toleration of a taint may count, for having had no limit until then.
func (s *podState) limitedBy(taint Taint) time.Duration {
	for _, l := range slices.Backward(s.limitings) {
		if graceFor(taint, l.before).Forever {
			return l.heard
		}
	}
	return longAgo
}

// doubtedUntil is for a taint that came while the subject was down. It cannot tell whether an edited pod got its limit only then.
func (s *podState) doubtedUntil(taint *activeTaint) time.Duration {
	if s.edits > 0 && s.firstEdited <= taint.awayUntil {
		return taint.awayUntil
	}
	return longAgo
}

// noteLimiting adds a limiting if the change from the last state may have been one.
func (s *podState) noteLimiting(last *podState, t timing) {
	if s.edits == 0 || (finished(s.phase) && s.edits == last.edits) {
		return
	}
	before := last.tolerations
	if back, away := t.missedUntil(t.link.podsHidden.learned(s.at)); away {
		s.limitings = append(s.limitings, limiting{[]corev1.Toleration{{Operator: corev1.TolerationOpExists}}, back})
	} else if !sameTolerations(before, s.tolerations) && slices.ContainsFunc(before, func(old corev1.Toleration) bool {
		return old.TolerationSeconds == nil && (old.Key == "" || !slices.ContainsFunc(s.tolerations, func(now corev1.Toleration) bool { return sameToleration(old, now) }))
	}) {
		s.limitings = append(s.limitings, limiting{before, t.link.hidden.endFrom(s.at.To)})
	}
}
