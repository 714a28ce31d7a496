package judge

import (
	"slices"
)

// This file has what the waivers for an ignored change share.

func edited(before, now *view) bool { return before.pod.edits != now.pod.edits }

func retainted(before, now *view) bool { return before.node.changes != now.node.changes }

// keepingDeadlinesOver lets a subject bring its deadlines along over a change that it
// ignores, or start counting afresh there. A change that moves no deadline leaves them too.
func keepingDeadlinesOver(ignores func(before, now *view, had choices) bool) func(*weighing) func(int) {
	return func(w *weighing) func(int) {
		return func(i int) {
			v, held := &w.views[i], &w.held[i]
			// A view with no countdown gets nothing, so that no waiver hides a missed cancellation, or shelters an untolerated pod.
			if len(held.windows) == 0 || v.untolerated() {
				return
			}
			afresh := false
			for _, j := range v.from {
				before := &w.views[j]
				ignored := ignores(before, v, w.held[j])
				moved := before.rule != v.rule && (edited(before, v) || (retainted(before, v) && len(w.held[j].windows) > 0))
				// Only the waiver of flapping-node allows a new countdown at a swap.
				if afresh = afresh || ignored && !swapped(before, v); moved && !ignored {
					continue
				}
				for _, window := range w.held[j].windows {
					if w.actingTime(window, before, w.pauses).To >= v.visible.From {
						held.allow(window)
					}
				}
			}
			if afresh {
				var anew choices
				w.choose(&anew, v, new(w.timing.asStamped(w.timing.link.hidden.learned(v.began))))
				held.allow(anew.windows...)
			}
		}
	}
}

// lastMove returns the last view, up to v, whose deadline a change of that kind moved; or v if none did.
func (p *life) lastMove(v *view, changed func(before, now *view) bool) *view {
	for i := range slices.Backward(p.views) {
		now := &p.views[i]
		if now.podIndex <= v.podIndex && now.nodeIndex <= v.nodeIndex && !now.held.empty() &&
			slices.ContainsFunc(now.from, func(j int) bool { return changed(&p.views[j], now) && p.views[j].rule != now.rule }) {
			return now
		}
	}
	return v
}
