package judge

import (
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// retryAllowance is the least time that a subject has to try again once the API stops refusing.
const retryAllowance = 10 * time.Second

// relief is what an excuse lets happen to a pod that the rule does not.
type relief uint8

const (
	// mayBeLate puts a deadline off until the excuse ends.
	mayBeLate relief = 1 << iota
	// mayStay asks for no eviction, but lets none come at a wrong time.
	mayStay
	// mayBeRemoved is for when something other than the subject may delete it.
	mayBeRemoved
	mayGoUnmarked
	mayFinish
)

// excuse is a circumstance that is not the subject's doing. Unlike a waiver, it holds under every profile.
type excuse struct {
	cause  string
	grants relief
	// covers picks the pods; nil is all.
	covers func(*life) bool
	// during is when it holds, for a subject that may be trying to evict the pod at those times.
	during func(p *life, trying spans) spans
}

// excuses is every excuse that a pod can have.
var excuses = []excuse{
	{"it had just been created", mayStay, nil, func(p *life, _ spans) spans {
		return spans{{longAgo, p.Versions[0].At.To + p.timing.slack}}
	}},
	{"its claims had just been reserved", mayBeLate, nil, (*life).untilReserved},
	{"the subject was restarting", mayBeLate, nil, func(p *life, _ spans) spans { return p.timing.downtime(p.timing.slack) }},
	{"the API had refused to delete it", mayBeLate, nil, (*life).backOffs},
	{"the link kept the subject waiting, for events or for a reply", mayBeLate, nil, func(p *life, _ spans) spans { return p.timing.link.waiting }},
	{"its node was Ready", mayBeLate | mayStay, (*life).facesFailureTaint, (*life).whileNodeReady},
	{"its node had time to report", mayBeLate, (*life).facesFailureTaint, (*life).whileNodeAwaited},
	{"more pods were due than the subject's request rate could evict", mayBeLate, nil, func(p *life, _ spans) spans { return p.queue }},
	{"it had finished", mayStay, func(p *life) bool { return p.retired }, whileSeen((*view).retired)},
	{"its node was deleted", mayStay | mayBeRemoved | mayGoUnmarked, nil, whileSeen(func(v *view) bool { return v.node.deleted })},
	{"its DaemonSet may replace it", mayBeRemoved | mayGoUnmarked, (*life).ofDaemonSet, whileSeen((*view).finished)},
	{"its StatefulSet may replace it", mayBeRemoved | mayGoUnmarked, func(p *life) bool { return p.statefulSet }, whileSeen((*view).finished)},
	{"the garbage collector may take it", mayBeRemoved | mayGoUnmarked, (*life).collectable, whileSeen((*view).finished)},
	{"its DaemonSet may give it up", mayBeRemoved | mayGoUnmarked, func(p *life) bool { return p.daemonSet && p.host == nil }, always},
	{"its DaemonSet may evict it first", mayGoUnmarked, (*life).ofDaemonSet, whileSeen((*view).untolerated)},
	// A delete by name that hits the next pod has announced itself on the last one.
	{"the mark went to its namesake", mayGoUnmarked, func(p *life) bool { return p.namesake != nil }, func(p *life, _ spans) spans {
		return spans{{longAgo, p.timing.link.podsHidden.endFrom(p.Versions[0].At.To) + p.timing.slack}}
	}},
	{"its kubelet turned it away", mayFinish, (*life).turnedAway, func(p *life, _ spans) spans {
		if i := slices.IndexFunc(p.views, func(v view) bool { return v.untolerated() }); i >= 0 {
			return spans{{p.views[i].visible.From, Never}} // the pod never runs, however late the kubelet says so
		}
		return nil
	}},
	{"its node was shutting down", mayFinish, (*life).bound, (*life).shutdownsMet},
	{"its node was deleted", mayFinish, (*life).bound, func(p *life, _ spans) spans {
		return p.host.when(func(v NodeVersion) bool { return v.Deleted })
	}},
}

// excused returns when some excuse grants the pod that relief.
func (p *life) excused(wanted relief, trying spans) spans {
	var all spans
	for _, e := range excuses {
		if e.grants&wanted != 0 && (e.covers == nil || e.covers(p)) {
			all = append(all, e.during(p, trying)...)
		}
	}
	return merged(all)
}

// excuseEnding gives the cause of an excuse that kept the pod until t, if one did.
func (p *life) excuseEnding(t time.Duration, trying spans) string {
	for _, e := range excuses {
		if e.grants&mayBeLate != 0 && (e.covers == nil || e.covers(p)) && slices.ContainsFunc(e.during(p, trying), func(i Interval) bool { return i.To == t }) {
			return e.cause
		}
	}
	return ""
}

func always(*life, spans) spans { return spans{anyTimeOrNever} }

// whileSeen holds for as long as the pod may be seen in a view that passes the test.
func whileSeen(test func(*view) bool) func(*life, spans) spans {
	return func(p *life, _ spans) (seen spans) {
		for i := range p.views {
			if test(&p.views[i]) {
				seen = append(seen, p.views[i].visible)
			}
		}
		return seen
	}
}

// backOffs are the refusals that may have met a delete, each with the wait that it earns.
func (p *life) backOffs(trying spans) (paused spans) {
	var failingSince time.Duration
	for _, refusal := range p.timing.refusals {
		refused := trying.within(refusal)
		if len(refused) == 0 {
			continue
		}
		if len(paused) == 0 || paused[len(paused)-1].To < refused[0].From {
			failingSince = refused[0].From
		}
		// A back-off that doubles may wait as long again as it has been failing.
		backOff := max(p.timing.stretch.of(retryAllowance), refusal.To-failingSince)
		paused = append(paused, Interval{refusal.From, refusal.To + backOff + p.timing.slack})
	}
	return paused
}

// shutdownsMet are the shutdowns that found the pod on the node, each with the time that a kubelet may take to say
// so: after a boot it reports on every pod that was burned, which takes no longer than burning them did.
func (p *life) shutdownsMet(spans) (met spans) {
	arrived := p.Versions[slices.IndexFunc(p.Versions, func(v PodVersion) bool { return v.Node != "" })].At.From
	reported := p.host.shutdowns()
	for i, change := range p.host.Health {
		if !change.Shutdown {
			continue
		}
		over := Never
		if boot := slices.IndexFunc(p.host.Health[i:], func(c HealthChange) bool { return !c.Shutdown && c.Health != scenario.Silent }); boot >= 0 {
			over = after(reported.endFrom(p.host.Health[i+boot].At.To), p.timing.slack)
		}
		if arrived <= over {
			met = append(met, Interval{change.At.From, after(over, over-change.At.From)})
		}
	}
	return met
}

// collectable reports whether a pod garbage collector that is not the harness's may have removed the pod.
func (p *life) collectable() bool {
	removal, _ := p.removal()
	return p.timing.shared && p.retired && !removal.BySubject
}

func (p *life) ofDaemonSet() bool { return p.daemonSet }

func (p *life) bound() bool { return p.host != nil }

// turnedAway reports whether the kubelet rejected the pod for a taint, and never ran it.
func (p *life) turnedAway() bool {
	i := p.finish()
	return i >= 0 && p.Versions[i].Reason == rejectedForTaint && !p.ranBefore(i)
}

// finishExcused reports whether the pod has finished, and not by the subject's doing.
func (p *life) finishExcused() bool {
	i := p.finish()
	return i >= 0 && (p.Versions[i].ByStep || p.excused(mayFinish, nil).overlaps(p.Versions[i].At))
}
