package judge

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// This file has stale-view and resync, and what a gap adds to pod-identity.

var waiveStaleView = setOf(StaleView)

// behind returns the pod as a subject sees it that believes each state until the link lets it hear of the next.
func (p *life) behind(nodes map[string][]nodeState) *life {
	if len(p.timing.link.hidden) == 0 {
		return nil
	}
	twin := *p
	twin.timing.trusting = true
	twin.views = viewsOf(podStates(p.Pod), nodes, twin.timing)
	if p.namesake != nil {
		twin.namesake = p.namesake.stale
	}
	twin.deviations = twin.possibleDeviations()
	return &twin
}

// believedUntil is how long a subject may act on a state that ended then.
func (t timing) believedUntil(hidden spans, ended Interval) time.Duration {
	if t.trusting {
		ended = hidden.learned(ended)
	}
	return after(ended.To, t.slack)
}

// staleAllowance adds what the subject may do on a stale view to what it may do anyway.
func (p *life) staleAllowance(l requirementSet) *allowance {
	fresh, stale := p.allowance(l&^waiveStaleView), p.stale.allowance(l&^waiveStaleView)
	return &allowance{may: merged(slices.Concat(fresh.may, stale.may)), overdue: max(fresh.overdue, stale.overdue), trying: fresh.trying, held: fresh.held}
}

// bornUnseen reports whether the link may have hidden from the subject that the pod took its name.
func (p *life) bornUnseen() bool { return p.timing.link.podsHidden.overlaps(p.Versions[0].At) }

// passesForNamesake reports whether a new list may have shown the pod as no
// different from an earlier one of its name, and nothing has changed by that view.
func (p *life) passesForNamesake(v *view) bool {
	born := p.Versions[0].At
	if !slices.ContainsFunc(p.timing.link.gaps, func(g gap) bool {
		return g.Of == scenario.WatchedPods && g.broken() && born.overlaps(Interval{g.At.From - p.timing.slack, g.caughtUp})
	}) {
		return false
	}
	listed := viewAt(p.views, p.timing.link.podsHidden.endFrom(born.To))
	// Devices are tied to a pod by its UID, so a subject that has the wrong one may miss later changes too.
	byDevices := len(p.Claims) > 0 && !v.hasNodeTaint()
	if !byDevices && (v.pod.edits > listed.pod.edits || v.node.changes > listed.node.changes) {
		return false
	}
	for old := p.namesake; old != nil; old = old.namesake {
		if slices.ContainsFunc(old.Versions, func(was PodVersion) bool {
			return was.Node == v.pod.node && (byDevices || sameTolerations(was.Tolerations, v.pod.tolerations))
		}) {
			return true
		}
	}
	return false
}

// missedResync returns the broken watch after which the pod's fate is that of a subject that never caught up.
func (p *life) missedResync() (gap, bool) {
	at, evicted := p.eviction()
	for _, g := range slices.Backward(p.timing.link.gaps) {
		switch {
		case !g.broken():
		case p.overstayed(waiveAll):
			if g.At.From <= p.allowance(strict).overdue && (g.Resumed == nil || (!evicted && p.changedIn(g))) {
				return g, true
			}
		case g.At.From <= at.To && (g.Resumed == nil || p.changedIn(g)) && slices.ContainsFunc(p.views, func(v view) bool {
			return v.rule.From <= at.To && v.held.To < at.From && v.visible.To >= g.At.From
		}), g.At.From <= at.To && p.metTaintLiftedIn(g, at):
			return g, true
		}
	}
	return gap{}, false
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
			return t.Effect == corev1.TaintEffectNoExecute && !left.has(t) && !graceFor(t, tolerations).forever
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
		// A new list may also lose a countdown that was running.
		return (v.hasDeadline() && g.Then.Relists() && v.held.overlaps(during)) ||
			(g.Of == scenario.WatchedPods && v.pod.at.overlaps(during)) || (g.Of != scenario.WatchedPods && v.node.at.overlaps(during))
	})
}

// exercisesResync reports whether a subject that stopped following at a broken watch would have been caught.
func (p *life) exercisesResync() bool {
	rule := p.allowance(strict)
	return slices.ContainsFunc(p.timing.link.gaps, func(g gap) bool {
		if !g.broken() {
			return false
		}
		if p.forced() && rule.overdue > g.At.From {
			return true
		}
		return slices.ContainsFunc(p.views, func(v view) bool {
			due := max(v.due(), g.At.To+p.timing.slack)
			kept := Interval{due, after(due, noticeable)}
			return v.hasDeadline() && v.held.To >= g.At.From && kept.To <= p.stayedUntil() && !rule.may.overlaps(kept)
		})
	})
}

func (g gap) story() string {
	ended := fmt.Sprintf("its watch of %s was closed at %s", g.Of, clock(g.At.To))
	if g.Then == scenario.WatchExpires {
		ended = fmt.Sprintf("its watch of %s expired at %s", g.Of, clock(g.At.To))
	}
	switch {
	case g.Resumed == nil:
		return "the subject did not watch again after " + ended
	case g.Pages > 0:
		ended += " and the new list came in pages"
	}
	return "it is as if the subject had not caught up after " + ended
}

// linkCause tells what a subject with that deviation got wrong, if a fault on the link led it to.
func (p *life) linkCause(r Requirement, v *view) string {
	at, _ := p.eviction()
	overdue := p.allowance(strict).overdue
	for _, f := range slices.Backward(p.timing.link.writes) {
		hit, met := f.hit(p.Name)
		switch {
		case !met || f.Kind == scenario.Kill:
		case r == Retry && hit.At.From <= overdue:
			return fmt.Sprintf("writes to it %s only from %s to %s", mishapWords[f.Kind], clock(hit.At.From), clock(f.At.To))
		case r == StaleView && f.Kind.Blocks() && at.overlaps(Interval{hit.At.From, f.At.To + scenario.RetryAfter + p.timing.slack}):
			return fmt.Sprintf("%s; writes to it %s from %s, and the subject went on without a new look", p.cancellationStory(v), mishapWords[f.Kind], clock(hit.At.From))
		}
	}
	if r == PodIdentity && p.namesake != nil && p.bornUnseen() {
		return fmt.Sprintf("it was taken for %s, whose name it got at %s while the link kept the subject waiting; %s", p.namesake.Label, clock(p.Versions[0].At.To), v.why())
	}
	if r != StaleView {
		return ""
	}
	story := v.why()
	if !v.hasDeadline() {
		story = p.stale.cancellationStory(v)
	}
	return story + "; the subject's cache was behind, and a fresh read would have shown that"
}

var mishapWords = map[scenario.Mishap]string{
	scenario.Throttle: "got 429", scenario.ServerError: "got 500", scenario.Delay: "were delayed", scenario.Drop: "were dropped", scenario.LoseReply: "lost their replies",
}
