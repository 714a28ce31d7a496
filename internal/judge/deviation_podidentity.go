package judge

import (
	"fmt"
	"slices"

	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// pod-identity: a pod does not inherit the countdown of its namesake, the pod whose name it takes.
//
// It applies if the name was free for no longer than the slack, or only while the subject's watch of pods was behind.
// The waiver is for a subject that goes by names. It lets the new pod go at the old one's deadline; and stay,
// if a new list showed it as no different from the old one, or the end of the old one on another node cancelled its countdown.
var podIdentity = deviation{
	waiver: setOf(oracle.PodIdentity),
	prepares: func(p *life, _ *History, _ holders) {
		if p.forerunner != nil && p.succeeds(p.forerunner) {
			p.namesake = p.alike(p.forerunner)
		}
	},
	applies: func(p *life) bool { return p.namesake != nil },
	brings: func(p *life) requirementSet {
		return p.namesake.deviations | tolerationUpdate.waiver | taintChange.waiver
	},
	holds: inheriting,
	story: func(p *life, v *view) string {
		if p.bornUnseen() {
			return fmt.Sprintf("it was taken for %s, whose name it got at %s; %s", p.namesake.Label, clock(p.Versions[0].At.To), v.why())
		}
		return fmt.Sprintf("it took over the countdown of %s with its name; %s", p.namesake.Label, v.why())
	},
}

type podIdentityState struct {
	// namesake is the pod's forerunner, if a subject could miss the time between them.
	namesake *life
}

// succeeds reports whether the pod came so soon after the last of its name that a subject could miss the time between.
func (p *life) succeeds(old *life) bool {
	gone := old.Versions[len(old.Versions)-1].At.To
	return p.Versions[0].At.From-p.timing.link.podsHidden.endFrom(gone) <= p.timing.slack
}

// bornUnseen reports whether the link may have hidden from the subject that the pod took its name.
func (p *life) bornUnseen() bool { return p.timing.link.podsHidden.overlaps(p.Versions[0].At) }

// untilToldApart is when a delete by name may hit the pod, having put its mark on the last one.
func (p *life) untilToldApart() spans {
	if p.namesake == nil {
		return nil
	}
	return spans{{longAgo, p.timing.link.podsHidden.endFrom(p.Versions[0].At.To)}}
}

// inheriting adds the namesake's deadlines to each view of the pod, until a cancellation.
func inheriting(w *weighing) func(int) {
	t := w.timing
	inherited, counted := w.leftByNamesake(w.waived), false
	return func(i int) {
		v, held := &w.views[i], &w.held[i]
		// A cancellation ends whatever countdown the name had.
		if counted && len(held.windows) == 0 && !t.mayGoUnseenBehind(t.link.hidden, instant(v.held.From), instant(v.held.To)) {
			inherited = nil
		}
		counted = counted || (v.hasDeadline() && t.link.hidden.endFrom(v.held.From) <= v.held.To)
		// A window that is still open may come before the pod's own or stand in for it, but never shelters an untolerated pod.
		for _, window := range inherited {
			switch {
			case w.pauses.endFrom(after(window.To, t.slack)) < v.visible.From:
			case v.untolerated():
				held.windows = append(held.windows, window)
			default:
				held.allow(window)
			}
		}
		if len(held.windows) == 0 {
			return
		}
		if passes := w.passesForNamesake(v); passes && w.onlyDevicesTaint(v) {
			held.putOff() // Any write to one of its claims may have it looked at again.
		} else if passes || w.cancelledWithNamesake(v) {
			held.last = Never
		}
	}
}

// leftByNamesake are the deadlines that the old pod had when it went.
func (p *life) leftByNamesake(waived requirementSet) (windows spans) {
	if p.namesake == nil {
		return nil
	}
	removal, _ := p.namesake.removal()
	born := p.Versions[0].At
	handOver := Interval{removal.At.From, born.To}
	if p.bornUnseen() {
		handOver.To = p.timing.link.podsHidden.endFrom(born.To) + p.timing.slack
	}
	for i, held := range p.namesake.allowance(waived).held {
		if !p.namesake.views[i].visible.overlaps(handOver) {
			continue
		}
		// A deadline that had passed falls due as the new pod appears, and not again at each later change.
		for _, window := range held.windows {
			windows = append(windows, latest(window, born))
		}
	}
	return merged(windows)
}

func (p *life) onlyDevicesTaint(v *view) bool { return len(p.Claims) > 0 && !v.hasNodeTaint() }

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
	byDevices := p.onlyDevicesTaint(v)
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

// cancelledWithNamesake reports whether a subject with a worker for each node may have heard of the old pod's end
// after the new one's start, and nothing has changed by that view.
func (p *life) cancelledWithNamesake(v *view) bool {
	first := viewAt(p.views, p.Versions[0].At.To)
	return p.namesake != nil && p.namesake.bound() && first.pod.node != "" && p.namesake.host != p.host &&
		v.pod.edits <= first.pod.edits && v.node.changes <= first.node.changes
}

// forgetEvictedNamesake is for a history on paper, where nothing is evicted. In a run the old pod may be long gone.
func (p *life) forgetEvictedNamesake() {
	if p.namesake == nil || p.bornUnseen() {
		return
	}
	if may := p.namesake.allowance(strict).may; len(may) > 0 && after(may[0].From, p.timing.slack) < p.Versions[0].At.From {
		p.namesake = nil
		for _, part := range p.apart {
			part.namesake = nil
		}
	}
}
