package rehearsal

import (
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/audit/stock"
)

// This file says when nothing more will happen, so that "never" can be said.

const (
	// shortRest outlasts the scheduler's back-off and a pass of the pod garbage collector.
	shortRest = 45 * time.Second
	// longRest outlasts the back-off of a Job and of a DaemonSet.
	longRest = 16 * time.Minute
	// rounds is how often a workload's replacements must be lost in their turn before that is taken to go on for ever.
	rounds = 5
)

func (o *observer) beginLastAct() {
	o.lastAct = o.now()
	for _, s := range o.services {
		s.lateRelapses = 0
	}
}

// wait is how long a pod's taints and tolerations give it, or stock.Never. A timer that an earlier taint set may run longer.
func (o *observer) wait(r *replica) time.Duration {
	node := o.nodeOf(r)
	if node == nil || !node.struck || r.ended != stock.Never {
		return stock.Never
	}
	return stock.GraceOf(r.Spec.Tolerations, node.Spec.Taints...).Wait()
}

func (o *observer) loops(s *service) bool {
	if s.lateRelapses < rounds {
		return false
	}
	doomed := 0
	for _, r := range s.pods {
		if r.fresh && o.wait(r) != stock.Never {
			doomed++
		}
	}
	return s.lateRelapses >= rounds*doomed && (doomed > 0 || o.now()-s.lastRelapse.ended < shortRest)
}

// taintsAreDone reports whether node lifecycle has had the time to notice each node, and to taint another at its slowest.
func (o *observer) taintsAreDone() bool {
	settings, now := o.play.settings, o.now()
	noticed := max(o.lastAct+settings.GracePeriod, o.lastNotice) + 2*settings.MonitorPeriod
	if slices.ContainsFunc(o.play.nodes(), func(name string) bool {
		return o.nodes[name].dark && !slices.ContainsFunc(o.nodes[name].Spec.Taints, isFailure)
	}) {
		return now >= max(noticed, o.lastTaint)+o.play.slowestPace()+shortRest
	}
	return now >= noticed
}

func (o *observer) atRest(s *service) bool {
	rest := shortRest
	if s.ready < s.before {
		for _, set := range s.Sets {
			rest = max(rest, shortRest+time.Duration(set.scale().MinReadySeconds)*time.Second)
		}
		if s.keeper == job || s.keeper == daemonSet && o.play.ReturnAfter > 0 {
			rest = max(rest, longRest)
		}
	}
	return o.now()-max(s.lastChange, o.lastAct) >= rest
}

// settled reports whether nothing more will happen, but for countdowns of at least that length.
func (o *observer) settled(beyond time.Duration) bool {
	if !o.taintsAreDone() || slices.ContainsFunc(o.services, func(s *service) bool { return !o.atRest(s) && !o.loops(s) }) {
		return false
	}
	for _, name := range o.play.nodes() {
		for _, r := range o.nodes[name].pods {
			if o.wait(r) < beyond && !o.loops(r.service) {
				return false
			}
		}
	}
	return true
}
