package judge

import (
	"slices"
	"time"
)

// excuse is a circumstance that is not the subject's doing. Unlike a waiver, it holds under every profile.
type excuse struct {
	cause  string
	grants relief
	during func(party) spans
}

// relief is what an excuse lets happen that the rule does not.
type relief uint8

const (
	// mayBeLate puts a deadline off until the excuse ends.
	mayBeLate relief = 1 << iota
	// mayStay asks for no eviction, but lets none come at a wrong time.
	mayStay
	// mayBeRemoved is for when something other than the subject may delete the pod.
	mayBeRemoved
	mayGoUnmarked
	mayFinish
	// lingers lengthens an excuse by the party's leeway.
	lingers

	mayCatchUp = mayBeLate | lingers
	mayBeTaken = mayBeRemoved | mayGoUnmarked
)

// excuses is every excuse that a pod, a node, a workload or a rule can have.
var excuses = []excuse{
	{"the subject was restarting", mayCatchUp, func(of party) spans { return of.terms().timing.downtime() }},

	{"it had just been created", mayStay | lingers, pods(nil, (*life).untilCreated)},
	{"its claims had just been reserved", mayCatchUp, pods(nil, (*life).untilClaimed)},
	{"the API had refused to delete it", mayBeLate, only(podDuty.backOffs)},
	{"the link kept the subject waiting, for events or for a reply", mayBeLate, pods(nil, func(p *life) spans { return p.timing.link.waiting })},
	{"its node was Ready", mayBeLate | mayStay, pods((*life).facesFailureTaint, (*life).whileNodeReady)},
	{"its node had time to report", mayBeLate, pods((*life).facesFailureTaint, (*life).whileNodeAwaited)},
	{"more pods were due than the subject's request rate could evict", mayBeLate, pods(nil, func(p *life) spans { return p.queue })},
	{"it had finished", mayStay, pods(func(p *life) bool { return p.retired }, whileSeen((*view).retired))},
	{"its node was deleted", mayStay | mayBeTaken, pods(nil, whileSeen(func(v *view) bool { return v.node.deleted }))},
	{"its workload may replace it", mayBeTaken, pods(func(p *life) bool { return p.daemonSet || p.statefulSet }, whileSeen((*view).finished))},
	{"the garbage collector may take it", mayBeTaken, pods((*life).collectable, whileSeen((*view).finished))},
	{"it had finished while its node was deleted", mayBeTaken, pods((*life).orphaned, whileSeen((*view).finished))},
	{"its DaemonSet may give it up", mayBeTaken, pods(func(p *life) bool { return p.daemonSet && !p.bound() }, func(*life) spans { return spans{anyTimeOrNever} })},
	{"its StatefulSet may take it for the one that failed", mayBeTaken | lingers, pods((*life).succeedsAFailedReplica, (*life).untilCreated)},
	{"its DaemonSet may evict it first", mayGoUnmarked, pods(func(p *life) bool { return p.daemonSet }, whileSeen((*view).untolerated))},
	{"the mark went to its namesake", mayGoUnmarked | lingers, pods(nil, (*life).untilToldApart)},
	{"its kubelet turned it away", mayFinish, pods((*life).turnedAway, (*life).sinceUntolerated)},
	{"its node was shutting down", mayFinish, pods((*life).bound, (*life).shutdownsMet)},
	{"its node was deleted", mayFinish, pods((*life).bound, func(p *life) spans { return p.host.when(func(v NodeVersion) bool { return v.Deleted }) })},

	{"a step had written the node's failure taints", mayCatchUp, only(func(n nodeDuty) spans { return n.meddling })},
	{"every node may have failed", mayCatchUp, only(func(n nodeDuty) spans { return n.queues.andATurn(n.history.possibleBlackouts()) })},
	{"node lifecycle may have missed the end of that", mayCatchUp, only(func(n nodeDuty) spans { return n.queues.stranded(n.history, n.timing) })},
	{"the node's zone was unhealthy", mayCatchUp, only(func(n nodeDuty) spans { return n.queues.holds(n.change.At.From) })},
	{"the API refused the garbage collector's deletes too", mayBeLate, only(func(c collectorDuty) spans { return c.timing.refusals })},

	{"the workload had just been created", mayCatchUp, only(func(w workloadDuty) spans { return spans{{longAgo, w.Created.To}} })},
	{"no node fitted the workload", mayCatchUp, only(workloadDuty.whileNoNodeFits)},
	{"a node of the workload was shutting down", mayCatchUp, only(workloadDuty.whileBurning)},
	{"the API had refused to let the workload delete a finished pod", mayCatchUp, only(workloadDuty.whileRefused)},
	{"the StatefulSet's old pod had yet to go", mayCatchUp, only(workloadDuty.whileNameTaken)},

	{"the rule was absent, or had just been written", mayCatchUp, only(ruleDuty.whileUnsettled)},
	{"the link kept the subject from the rule", mayCatchUp, only(func(r ruleDuty) spans { return r.timing.link.waiting })},
}

// party is whatever has something owed to it. Each kind embeds a duty, and is declared beside its check.
type party interface{ terms() duty }

// duty has the leeway within which something is owed. By itself it is a party that only an outage excuses.
type duty struct {
	timing *timing
	leeway time.Duration
}

func (d duty) terms() duty { return d }

// podDuty is the eviction of a pod, by a subject that may be trying to delete it at those times.
type podDuty struct {
	duty
	pod    *life
	trying spans
}

// only makes an excuse for one kind of party.
func only[P party](during func(P) spans) func(party) spans {
	return func(of party) spans {
		if p, is := of.(P); is {
			return during(p)
		}
		return nil
	}
}

// pods makes an excuse for the pods that it covers; nil is all.
func pods(covers func(*life) bool, during func(*life) spans) func(party) spans {
	return only(func(d podDuty) spans {
		if covers != nil && !covers(d.pod) {
			return nil
		}
		return during(d.pod)
	})
}

func (e excuse) spans(of party, wanted relief) spans {
	if e.grants&wanted == 0 {
		return nil
	}
	during := e.during(of)
	if e.grants&lingers != 0 && len(during) > 0 {
		return during.lasting(of.terms().leeway)
	}
	return during
}

// excused returns when some excuse grants the party that relief.
func excused(of party, wanted relief) (all spans) {
	for _, e := range excuses {
		all = append(all, e.spans(of, wanted)...)
	}
	return merged(all)
}

// overdue is the first time at which a party has no excuse, and things are not right.
func overdue(of party, right spans) time.Duration {
	return merged(append(excused(of, mayBeLate), right...)).endFrom(longAgo)
}

// excuseEnding gives the cause of an excuse that held until t, if one did.
func excuseEnding(of party, wanted relief, t time.Duration) string {
	for _, e := range excuses {
		if slices.ContainsFunc(e.spans(of, wanted), func(i Interval) bool { return i.To == t }) {
			return e.cause
		}
	}
	return ""
}

func (p *life) duty(trying spans) podDuty { return podDuty{duty{&p.timing, p.timing.slack}, p, trying} }

func (p *life) excused(wanted relief, trying spans) spans { return excused(p.duty(trying), wanted) }

// downtime runs from each kill of the subject until it evicted a canary again.
func (t timing) downtime() (down spans) {
	for _, outage := range t.outages {
		down = append(down, Interval{outage.Killed, outage.Ready})
	}
	return down
}
