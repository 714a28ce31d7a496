package judge

import (
	"cmp"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// recovered-node: the failure taints, not-ready and unreachable, only repeat what node lifecycle last knew. They must
// not evict from a node that is Ready again, or that says so within the node grace period after the subject
// starts. They must still empty a node that stays dead, though under every profile a subject may first wait that long.
//
// It applies to a pod beside a failure taint. The waiver lets a subject act on one as on any taint,
// except that it does not cover an eviction which comes sooner only because time-added is kept.
var recoveredNode = deviation{
	waiver:  setOf(oracle.RecoveredNode),
	surveys: endFirstWaits,
	applies: (*life).facesFailureTaint,
	forbids: (*life).sparingRecovered,
	// The run would have caught a subject that waits for a dead node without end.
	tested: func(p *life) bool {
		return p.forced() && merged(p.whileNodeAwaited()).overlaps(instant(p.allowance(strict).overdue))
	},
	// A subject that counts afresh at a start gives the node that long to report. One that
	// keeps time-added has taken that away, and must not evict sooner than the other would.
	lapses: func(p *life, inForce requirementSet) string {
		at, _ := p.eviction()
		// A node lifecycle that starts may have just taken the taint off. One that only a stale cache showed is in no view.
		tainted := slices.DeleteFunc(slices.Clone(p.views), func(v view) bool { return !v.hasFailureTaint() })
		if inForce.has(timeAdded.waiver) || len(tainted) == 0 {
			return ""
		}
		v := viewAt(tainted, at.To)
		if v.decisive < 0 {
			return ""
		}
		outage := v.node.taints[v.decisive].restarted
		if outage == nil || at.To < outage.Started || at.To >= v.graces[v.decisive].deadline(instant(outage.Started-p.timing.grain)).From {
			return ""
		}
		return "no waiver covers that while time-added is required, since a subject that ignores timeAdded would still have been counting"
	},
	story: func(p *life, _ *view) string {
		at, _ := p.eviction()
		for i, change := range p.host.Health {
			if change.Health == scenario.Ready && p.host.healthEnds(i).To >= at.From {
				if change.At.To <= at.To {
					return "its node's failure taint was out of date: the node had been Ready since " + clock(change.At.To)
				}
				return "its node got no time to report after the restart, and was Ready at " + clock(change.At.To)
			}
		}
		return "its node had recovered"
	},
}

type recoveredNodeState struct {
	// awaitedNoMore is when the subject showed that its first wait for the pod's node was over, if it did.
	awaitedNoMore *time.Duration
}

// usualGracePeriod is the default of kube-controller-manager's --node-monitor-grace-period.
const usualGracePeriod = 50 * time.Second

// RecoveryWaitFor is the wait for a target with that node grace period, or with 0 if it is unknown.
// A subject cannot see that a target's period was tuned down, so the usual one is always allowed.
func RecoveryWaitFor(gracePeriod time.Duration) Interval {
	return Interval{gracePeriod, max(gracePeriod, usualGracePeriod)}
}

func marksFailure(taint activeTaint) bool {
	return taint.grip == nil && slices.Contains(failureKeys[:], taint.Key)
}

func (v *view) hasFailureTaint() bool { return slices.ContainsFunc(v.node.taints, marksFailure) }

// facesFailureTaint is false in a history that records no wait, which is from before this requirement.
func (p *life) facesFailureTaint() bool {
	return p.timing.recoveryWait.To > 0 && p.host != nil && p.everSeen((*view).hasFailureTaint)
}

// otherDeadline is the window that the view's other taints give.
func (v *view) otherDeadline(t timing) Interval {
	deadline := instant(Never)
	for i, taint := range v.node.taints {
		if !marksFailure(taint) {
			one := v.deadlineFrom(i, t)
			deadline = Interval{min(deadline.From, one.From), min(deadline.To, one.To)}
		}
	}
	return deadline
}

// forFailureAlone cuts spans down to when only a failure taint asks for the pod to be gone.
func (p *life) forFailureAlone(during spans) (left spans) {
	var otherwiseOverdue spans
	for i := range p.views {
		if v := &p.views[i]; v.otherDeadline(p.timing).To < far {
			otherwiseOverdue = append(otherwiseOverdue, Interval{after(max(v.otherDeadline(p.timing).To, v.began.To), p.timing.slack), v.held.To})
		}
	}
	otherwiseOverdue, during = merged(otherwiseOverdue), merged(during)
	for _, seen := range merged(whileSeen((*view).hasFailureTaint)(p)) {
		for _, span := range during.within(seen) {
			left = append(left, otherwiseOverdue.gaps(span)...)
		}
	}
	return left
}

// whileNodeReady is when its node's status may have been seen to say Ready.
func (p *life) whileNodeReady() spans {
	ready := p.host.while(func(c HealthChange) bool { return c.Health == scenario.Ready })
	for i, c := range p.host.Health {
		// A kubelet that recovers and falls silent leaves that status behind, and the old taint may not have been lifted yet.
		if i > 0 && c.Health == scenario.Silent && p.host.Health[i-1].Health == scenario.Ready {
			lifted := p.host.withoutFailureTaint().gaps(Interval{0, Never}).endFrom(c.At.From)
			ready = append(ready, Interval{c.At.From, min(lifted, p.host.healthEnds(i).To, after(c.At.To, p.timing.recoveryWait.To))})
		}
	}
	return p.forFailureAlone(append(ready, Interval{longAgo, p.host.healthEnds(-1).To}).lasting(p.timing.slack))
}

// whileNodeAwaited is the longest that a subject may give its node to report, after any start or after losing the API server.
func (p *life) whileNodeAwaited() spans {
	t := p.timing
	awaited := append(t.downtime().lasting(t.slack), t.link.waiting...).lasting(t.recoveryWait.To)
	if t.upSince != nil {
		awaited = merged(append(awaited, Interval{longAgo, min(*t.upSince+t.slack+t.recoveryWait.To, *cmp.Or(p.awaitedNoMore, new(Never)))}))
	}
	return p.forFailureAlone(awaited)
}

// endFirstWaits notes when the subject evicted a pod for its node's failure alone, and so had stopped waiting for that node.
func endFirstWaits(lives []*life) {
	if len(lives) == 0 || lives[0].timing.upSince == nil || lives[0].timing.shared {
		return
	}
	ended := map[*Node]*time.Duration{}
	for _, p := range lives {
		at, evicted := p.eviction()
		if !evicted || p.Workload != "" || p.namesake != nil {
			continue
		}
		v := viewAt(p.views, at.From)
		if first := ended[p.host]; v.hasFailureTaint() && !v.finished() && !v.untolerated() && !v.node.deleted && v.otherDeadline(p.timing).From > at.To && (first == nil || at.To < *first) {
			ended[p.host] = new(at.To)
		}
	}
	for _, p := range lives {
		p.awaitedNoMore = ended[p.host]
	}
}

// sheltered is when no failure taint may evict the pod, given when it could otherwise go.
func (p *life) sheltered(may spans) (shelter spans) {
	t := p.timing
	for i, change := range p.host.Health {
		if change.Health != scenario.Ready || i == 0 || p.host.Health[i-1].Health == scenario.Ready {
			continue
		}
		from := change.At.To + t.slack
		for _, outage := range t.outages {
			// The node must have been down while the subject was, and back within the least wait.
			if p.host.Health[i-1].At.To > outage.Killed || change.At.To > max(outage.Started+t.recoveryWait.From-t.slack, outage.Started) || change.At.From < outage.Killed {
				continue
			}
			// A silent node that was still untainted at the start looked Ready. Its taint is no old news, and comes after a whole grace period.
			if p.host.Health[i-1].Health == scenario.Silent && p.host.withoutFailureTaint().overlaps(instant(outage.Started)) {
				continue
			}
			if may.overlaps(instant(outage.Killed)) {
				from = min(from, outage.Killed+t.slack) // a delete may have been on its way
			} else {
				from = min(from, outage.Killed)
			}
		}
		shelter = append(shelter, Interval{from, p.host.healthEnds(i).From})
	}
	return merged(shelter)
}

// sparingRecovered takes out of may the times at which only a failure taint on a recovered node would evict.
func (p *life) sparingRecovered(may spans) (left spans) {
	shelter := p.sheltered(may)
	if len(shelter) == 0 {
		return may
	}
	otherwise := p.excused(mayBeRemoved, nil)
	for i := range p.views {
		v := &p.views[i]
		if v.hasFailureTaint() {
			otherwise = append(otherwise, Interval{max(v.otherDeadline(p.timing).From, v.visible.From), min(v.visible.To, far)})
		} else if len(v.node.taints) > 0 || p.namesake != nil {
			otherwise = append(otherwise, v.visible) // whatever a waiver allows here is not the failure taint's doing
		}
	}
	otherwise = merged(otherwise)
	for _, window := range may {
		if shelter.overlaps(window) {
			left = slices.Concat(left, shelter.gaps(window), otherwise.within(window))
		} else {
			left = append(left, window)
		}
	}
	return merged(left)
}
