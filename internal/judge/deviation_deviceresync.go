package judge

import (
	"fmt"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// device-resync: a subject notices a slice that was deleted, or a claim that was allocated anew, while its watch
// was down. A new list shows these only by what it lacks. The waiver lets the old taints go on evicting the pod,
// and asks no eviction for the taints of devices that the subject does not know the pod to have.
var deviceResync = deviation{
	waiver:   setOf(oracle.DeviceResync),
	prepares: func(p *life, h *History, _ holders) { p.leftovers = h.leftoversOf(p.Pod, p.timing) },
	applies:  func(p *life) bool { return len(p.leftovers) > 0 },
	brings:   func(*life) requirementSet { return overflow.waiver | emptyEffect.waiver },
	holds: func(w *weighing) func(int) {
		return func(i int) {
			v, held := &w.views[i], &w.held[i]
			if v.pod.node == "" {
				return
			}
			for _, left := range w.leftovers {
				if v.visible.To < left.since {
					continue
				}
				var old choices
				for _, taint := range left.taints {
					old.offer(&taint, taint.graceOf(nil), taint.start, w.active)
				}
				for _, window := range old.windows {
					held.windows = append(held.windows, latest(window, instant(left.since)))
				}
				overdueBefore := after(max(held.last, v.began.To), w.timing.slack) < left.since
				if left.blinding && !v.hasNodeTaint() && !overdueBefore {
					held.putOff()
				}
			}
		}
	},
	story: func(p *life, v *view) string {
		return p.leftovers[0].story + "; " + v.why()
	},
}

type deviceResyncState struct{ leftovers []leftover }

// leftover is what a subject still believes that missed such a change in a broken watch.
type leftover struct {
	taints []activeTaint
	// since is when the change was made.
	since time.Duration
	// blinding means that it does not know the pod's real devices, or their real taints.
	blinding bool
	story    string
}

// leftoversOf finds the slices that were deleted, and the pod's claims that were allocated anew, while their watch was down.
func (d DeviceRecord) leftoversOf(pod Pod, t timing) (all []leftover) {
	if len(pod.Claims) == 0 {
		return nil
	}
	claims := d.heldBy(pod)
	for _, g := range t.link.gaps {
		if !g.broken() {
			continue
		}
		// What an earlier hold let go of may be caught in this one.
		missed := Interval{min(g.At.From-t.slack, t.link.nodesUnwatched.startOf(g.At.From)), g.caughtUp}
		if at, deleted := d.sliceDeletedIn(missed); deleted && g.Of == scenario.WatchedSlices {
			taints := slices.DeleteFunc(taintsDuring(d.sources(claims, t), missed), func(a activeTaint) bool { return a.grip.rule != "" })
			// A slice that is published again starts its pool's generations afresh, so the old one outranks it.
			all = append(all, leftover{
				taints: taints, since: at.From, blinding: d.publishedAfter(at),
				story: fmt.Sprintf("its devices' slice was deleted at %s while the watch was down", clock(at.To)),
			})
		}
		for _, claim := range claims {
			if former := d.before(claim); len(former) > 0 && g.Of == scenario.WatchedClaims && claim.At.overlaps(missed) {
				all = append(all, leftover{
					taints: taintsDuring(d.sources(former, t), missed), since: missed.From, blinding: true,
					story: fmt.Sprintf("claim %s was allocated anew at %s while the watch was down", claim.Claim, clock(claim.At.To)),
				})
			}
		}
	}
	return all
}

func (d DeviceRecord) sliceDeletedIn(span Interval) (Interval, bool) {
	for _, device := range d.Devices {
		if i := slices.IndexFunc(device.Versions, func(v NodeVersion) bool { return v.Deleted && v.At.overlaps(span) }); i >= 0 {
			return device.Versions[i].At, true
		}
	}
	return Interval{}, false
}

func (d DeviceRecord) publishedAfter(deleted Interval) bool {
	return slices.ContainsFunc(d.Devices, func(device Node) bool {
		return slices.ContainsFunc(device.Versions, func(v NodeVersion) bool { return !v.Deleted && v.At.From >= deleted.From })
	})
}

// before returns the claim's earlier allocations.
func (d DeviceRecord) before(claim *Allocation) (former []*Allocation) {
	for i := 0; &d.Allocations[i] != claim; i++ {
		if d.Allocations[i].Claim == claim.Claim {
			former = append(former, &d.Allocations[i])
		}
	}
	return former
}

func taintsDuring(sources [][]nodeState, span Interval) (taints []activeTaint) {
	for _, states := range sources {
		for i, s := range states {
			if s.at.From <= span.To && (i+1 == len(states) || states[i+1].at.To >= span.From) {
				taints = append(taints, s.taints...)
			}
		}
	}
	return taints
}
