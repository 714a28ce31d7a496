package judge

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// resync: after a watch is closed or expires, the subject watches again and acts on what changed meanwhile.
// It has 10 s for that, or as long as client-go backs off if watches keep breaking.
//
// It applies once a watch has been broken, and is blamed if a pod then stayed or went as it would under
// a subject that missed what happened in the gap.
// It is core: no profile waives it, and --waive allows all that it finds.
var resync = check{
	requirement: oracle.Resync,
	blames: func(p *life, v *view) string {
		for _, g := range slices.Backward(p.timing.link.gaps) {
			switch {
			case !g.broken() || !p.missed(g):
			case g.Resumed == nil:
				return p.cancellationStory(v) + "; the subject did not watch again"
			default:
				return p.cancellationStory(v) + "; it is as if the subject had not caught up"
			}
		}
		return ""
	},
	// A subject that stopped following at a broken watch would have kept the pod, or evicted it on a cancelled countdown.
	tested: func(_ *judgement, p *life) bool {
		allowed := p.allowance(strict)
		return slices.ContainsFunc(p.timing.link.gaps, func(g gap) bool {
			return g.broken() && (p.forced() && allowed.overdue > g.At.From || p.everSeen(func(v *view) bool {
				due := max(v.due(), g.At.To+p.timing.slack)
				kept := Interval{due, after(due, noticeable)}
				return v.hasDeadline() && v.held.To >= g.At.From && kept.To <= p.stayedUntil() && !allowed.may.overlaps(kept)
			}))
		})
	},
}

// missed reports whether missing the gap would explain the pod's fate: it stayed though it fell due
// there, or it went for a taint or a countdown that had ended there.
func (p *life) missed(g gap) bool {
	at, evicted := p.eviction()
	switch {
	case evicted && g.At.To > at.To:
		return false // The watch had not ended yet.
	case p.overstayed(waiveAll):
		return g.At.From <= p.allowance(strict).overdue && (g.Resumed == nil || (!evicted && p.changedIn(g)))
	}
	return p.metTaintLiftedIn(g, at) || (g.Resumed == nil || p.changedIn(g)) && p.everSeen(func(v *view) bool {
		return v.rule.From <= at.To && v.held.To < at.From && v.visible.To >= g.At.From
	})
}

// metTaintLiftedIn reports whether a taint that left the node in the gap would have evicted the pod, had it stayed. The pod may have come since.
func (p *life) metTaintLiftedIn(g gap, evicted Interval) bool {
	if g.Of != scenario.WatchedNodes || p.host == nil {
		return false
	}
	tolerations, versions := viewAt(p.views, evicted.To).pod.tolerations, p.host.Versions
	for i := 1; i < len(versions) && versions[i].At.From <= evicted.To; i++ {
		if !versions[i].At.overlaps(Interval{g.At.From - p.timing.slack/2, g.caughtUp}) {
			continue
		}
		left := taintSetOf(versions[i].Taints)
		if slices.ContainsFunc(versions[i-1].Taints, func(t Taint) bool {
			return t.Effect == corev1.TaintEffectNoExecute && !left.has(t) && !graceFor(t, tolerations).Forever
		}) {
			return true
		}
	}
	return false
}

// changedIn reports whether the subject had something about the pod to catch up on.
func (p *life) changedIn(g gap) bool {
	during := Interval{g.At.From - p.timing.slack/2, g.caughtUp}
	return slices.ContainsFunc(p.views, func(v view) bool {
		// A new list may also lose a countdown that was running, and one that comes in pages any pod.
		return ((v.hasDeadline() || g.Pages > 0 && g.Of == scenario.WatchedPods) && g.Then.Relists() && v.held.overlaps(during)) ||
			(g.Of == scenario.WatchedPods && v.pod.at.overlaps(during)) || (g.Of != scenario.WatchedPods && v.node.at.overlaps(during))
	})
}
