package judge

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// This file is the part of node-failure that looks at a node's neighbours. Node lifecycle taints a zone's failed
// nodes one by one, and slows down or stops when so many fail that it suspects the network. In a blackout every
// node has failed. Pods would have nowhere to go, so it lifts its NoExecute taints.

// Pacing is how node lifecycle was set to space its taints. Without it, each failed node is judged alone.
type Pacing struct {
	// Rate is the nodes of a zone that are tainted a second. In an unhealthy zone it is
	// SecondaryRate if the zone has more nodes than LargeZone, and otherwise none.
	Rate          float64 `json:"rate"`
	SecondaryRate float64 `json:"secondaryRate"`
	LargeZone     int     `json:"largeZone"`
	// UnhealthyShare of a zone's nodes, if that is over two and not all of them, make it unhealthy.
	UnhealthyShare float64 `json:"unhealthyShare"`
	// RequestRate is what node lifecycle may send a second.
	RequestRate float64 `json:"requestRate"`
	// SpareNodes are healthy, have no zone, and are not among the history's.
	SpareNodes int `json:"spareNodes,omitempty"`
}

const (
	fewestUnhealthy = 3
	// RequestsPerFailure is about what a failed node costs node lifecycle, besides a request for each of its pods.
	RequestsPerFailure = 10
)

// zone is the nodes that node lifecycle counts together. Its name is empty for those that have none.
type zone struct {
	Pacing
	name    string
	members []member
	// natives are the nodes that were never in another.
	natives []Node
	// failing counts the nodes that ever fail, and failures how often they do.
	failing, failures int
	// maybeUnhealthy and surelyUnhealthy are as node lifecycle saw it.
	maybeUnhealthy, surelyUnhealthy spans
}

// member is when a node may have been counted in a zone, and how.
type member struct{ maybeAbsent, maybeFailed, maybeReady spans }

// zones are those of a cluster, in the order of their names.
type zones struct {
	all []*zone
	// ofNode follows the history's nodes.
	ofNode [][]*zone
	// backlog is how long node lifecycle's rate limit may keep it from any one node, and turn is the time between a zone's taints.
	backlog, turn time.Duration
}

// zoneNames lists the zones that a node was in. One that it left as the history began does not count.
func (n Node) zoneNames(t timing) (names []string) {
	in := ""
	for i, v := range n.Versions {
		if v.Deleted {
			continue
		}
		if v.Zone != in && v.At.To > 0 && (i > 0 || v.At.From > t.slack) {
			names = append(names, in)
		}
		in = v.Zone
	}
	return slices.Compact(slices.Sorted(slices.Values(append(names, in))))
}

func zonesOf(h History, t timing) (zs zones) {
	pacing := h.Conditions.Pacing
	if pacing == nil || !slices.ContainsFunc(h.Nodes, func(n Node) bool { return len(n.Health) > 0 }) {
		return zs
	}
	requests := 0
	for _, node := range h.Nodes {
		if len(node.Health) > 0 {
			requests += RequestsPerFailure + h.podsOn(node.Name)
		}
	}
	zs.backlog, zs.turn = timeFor(float64(requests)-burstSeconds*pacing.RequestRate, pacing.RequestRate), timeFor(1, pacing.Rate)
	for _, node := range h.Nodes {
		var its []*zone
		for _, name := range node.zoneNames(t) {
			i, found := slices.BinarySearchFunc(zs.all, name, func(z *zone, name string) int { return cmp.Compare(z.name, name) })
			if !found {
				if zs.all = slices.Insert(zs.all, i, &zone{Pacing: *pacing, name: name}); name != "" {
					zs.all[i].SpareNodes = 0
				}
			}
			zs.all[i].add(node, h.Conditions, t, zs.backlog)
			its = append(its, zs.all[i])
		}
		if zs.ofNode = append(zs.ofNode, its); len(its) == 1 {
			its[0].natives = append(its[0].natives, node)
		}
	}
	for _, z := range zs.all {
		z.survey(h)
	}
	return zs
}

// queues are where a node waits for its taint: in each of its zones, since it keeps its place in one that it has left.
type queues struct {
	*zones
	its []*zone
}

// queuesFor gives none to a node that has recovered, since a taint is lifted out of turn.
func (zs *zones) queuesFor(node int, change HealthChange) queues {
	if zs.all == nil || change.Health == scenario.Ready {
		return queues{zones: zs}
	}
	return queues{zs, zs.ofNode[node]}
}

// podsOn counts the pods that ran there. Node lifecycle marks each as not ready.
func (h History) podsOn(node string) (count int) {
	for _, pod := range h.Pods {
		if slices.ContainsFunc(pod.Versions, func(v PodVersion) bool { return v.Node == node && v.Phase == corev1.PodRunning }) {
			count++
		}
	}
	return count
}

// timeFor is how long that many things take at that rate a second.
func timeFor(count, rate float64) time.Duration {
	switch {
	case count <= 0:
		return 0
	case count >= rate*far.Seconds()/4:
		return far / 4 // past any end, and still safe to add to
	}
	return time.Duration(count / rate * float64(time.Second))
}

func (z *zone) add(node Node, c Conditions, t timing, backlog time.Duration) {
	// Node lifecycle learns of each change within its allowance.
	lagging := func(during spans, allowance time.Duration) spans {
		return during.lasting(allowance + backlog + t.slack)
	}
	m := member{
		maybeAbsent: lagging(node.when(func(v NodeVersion) bool { return v.Deleted || v.Uncounted || v.Zone != z.name }), c.NotReadyAllowance),
		maybeFailed: lagging(node.while(func(c HealthChange) bool { return c.Health != scenario.Ready }), c.NotReadyAllowance),
	}
	ready, failures := spans{}, 0
	for i := -1; i < len(node.Health); i++ {
		from := longAgo
		if i >= 0 {
			if from = node.Health[i].At.From; node.Health[i].Health != scenario.Ready {
				failures++
				continue
			}
		}
		allowance := c.NotReadyAllowance
		if i+1 < len(node.Health) {
			allowance = c.allowanceFor(node.Health[i+1].Health)
		}
		ready = append(ready, lagging(spans{{from, node.healthEnds(i).To}}, allowance)...)
	}
	// After a restart it gives a silent node the whole grace period again.
	m.maybeReady = merged(append(ready, excused(duty{&t, c.SilentAllowance + backlog + t.slack}, mayBeLate)...))
	z.members, z.failing, z.failures = append(z.members, m), z.failing+min(failures, 1), z.failures+failures
}

// survey finds when the zone was unhealthy.
func (z *zone) survey(h History) {
	if z.failing < fewestUnhealthy {
		return
	}
	edges := []time.Duration{0, h.End}
	for _, m := range z.members {
		for _, span := range slices.Concat(m.maybeAbsent, m.maybeFailed, m.maybeReady) {
			edges = append(edges, min(max(span.From, 0), h.End), min(max(span.To, 0), h.End))
		}
	}
	slices.Sort(edges)
	edges = slices.Compact(edges)
	for i, from := range edges[:len(edges)-1] {
		between := Interval{from, edges[i+1]}
		maybe, surely := z.unhealthyAt(instant(from + (between.To-from)/2))
		if maybe {
			z.maybeUnhealthy = append(z.maybeUnhealthy, between)
		}
		if surely {
			z.surelyUnhealthy = append(z.surelyUnhealthy, between)
		}
	}
	z.maybeUnhealthy, z.surelyUnhealthy = merged(z.maybeUnhealthy), merged(z.surelyUnhealthy)
}

func (z *zone) unhealthyAt(at Interval) (maybe, surely bool) {
	mostFailed, leastFailed, mostReady, leastReady := 0, 0, z.SpareNodes, z.SpareNodes
	for _, m := range z.members {
		failed, ready, present := m.maybeFailed.overlaps(at), m.maybeReady.overlaps(at), !m.maybeAbsent.overlaps(at)
		if failed {
			mostFailed++
		} else if present {
			leastReady++
		}
		if ready {
			mostReady++
		} else if present {
			leastFailed++
		}
	}
	// Kubernetes compares in 32 bits, which decides a share that is just at the threshold.
	tooMany := func(failed, ready int) bool {
		return failed >= fewestUnhealthy && float32(failed)/float32(failed+ready) >= float32(z.UnhealthyShare)
	}
	return mostReady > 0 && tooMany(mostFailed, leastReady), leastReady > 0 && tooMany(leastFailed, mostReady)
}

// wait is how much longer than a lone one a node may wait for node lifecycle, in a healthy zone.
func (q queues) wait() time.Duration {
	var longest time.Duration
	for _, z := range q.its {
		if z.Rate == 0 {
			return q.turn
		}
		longest = max(longest, timeFor(float64(min(z.failures-1, z.failing)), z.Rate))
	}
	return q.backlog + longest
}

// andATurn lengthens each time in which the tainting was stopped or slowed. When it picks up again, even the first node waits a whole turn.
func (q queues) andATurn(paused spans) spans {
	if len(q.its) == 0 {
		return paused
	}
	return paused.lasting(q.turn)
}

// slowRate is that of an unhealthy zone which has that many nodes.
func (z *zone) slowRate(size int) float64 {
	if size+z.SpareNodes > z.LargeZone {
		return z.SecondaryRate
	}
	return 0
}

// holds is when a zone's ill health may keep a node from the taint for a failure at that time.
func (q queues) holds(failed time.Duration) (held spans) {
	for _, z := range q.its {
		held = append(held, z.holds(failed)...)
	}
	return q.andATurn(held)
}

func (z *zone) holds(failed time.Duration) (held spans) {
	for _, span := range z.maybeUnhealthy.within(Interval{failed, Never}) {
		counted := 0
		for _, m := range z.members {
			if !m.maybeAbsent.overlaps(span) {
				counted++
			}
		}
		held = append(held, Interval{span.From, min(span.To, span.From+timeFor(float64(z.failing), z.slowRate(counted)))})
	}
	return held
}

// hasty tells of more taints in an unhealthy zone than its rate allows, and reports whether that was put to the test.
func (z *zone) hasty() (fault string, tested bool) {
	for _, span := range z.surelyUnhealthy {
		var tainted []string
		for _, node := range z.natives {
			if node.taintedDuring(span) {
				tainted = append(tainted, node.Name)
			}
		}
		allowed := 0
		if rate := z.slowRate(len(z.members)); rate > 0 {
			allowed = 1 + int(rate*(span.To-span.From).Seconds())
		}
		if len(tainted) > allowed {
			return fmt.Sprintf("node %s: its zone was unhealthy from %s to %s, so at most %d of its nodes could be tainted, and %d were",
				tainted[0], clock(span.From), clock(span.To), allowed, len(tainted)), true
		}
	}
	return "", len(z.surelyUnhealthy) > 0
}

// taintedDuring reports whether node lifecycle gave the node a failure taint, where it had none, within the span.
func (n Node) taintedDuring(span Interval) bool {
	had := false
	for _, v := range n.Versions {
		has := len(failureTaints(v.Taints)) > 0
		if has && !had && !v.ByStep && span.contains(v.At.From) && span.contains(v.At.To) {
			return true
		}
		had = has
	}
	return false
}

// onEveryNode returns when something holds of every node of the cluster, if the scenario's are all that it has.
func (h History) onEveryNode(holds func(Node) spans) spans {
	if len(h.Steps) == 0 || h.Steps[0].Kind != (scenario.OnlyNodes{}).Kind() {
		return nil
	}
	return whileAll(h.Nodes, holds)
}

func (h History) possibleBlackouts() spans {
	return h.onEveryNode(func(n Node) spans {
		failed := n.while(func(c HealthChange) bool { return c.Health != scenario.Ready })
		return append(failed, n.when(func(v NodeVersion) bool { return v.Deleted || v.Uncounted })...)
	})
}

// noticedBlackouts is when node lifecycle had had time to see that every node had failed.
func (h History) noticedBlackouts(t timing) spans {
	return h.onEveryNode(func(n Node) (failed spans) {
		for i, change := range n.Health {
			if change.Health != scenario.Ready {
				failed = append(failed, Interval{change.At.To + h.Conditions.allowanceFor(change.Health) + t.slack, min(n.healthEnds(i).From, h.End)})
			}
		}
		return failed
	})
}

// stranded is when a zone of the node's may have been left stopped after a blackout. If a zone that is new to it appears
// as the blackout ends, Kubernetes misses that end. A failed zone is then not tainted until a node of it recovers, or a restart.
func (q queues) stranded(h *History, t *timing) (stopped spans) {
	if len(q.its) == 0 || len(q.all) < 2 {
		return nil
	}
	lag := h.Conditions.NotReadyAllowance + q.backlog + t.slack
	for _, blackout := range h.possibleBlackouts() {
		appearing := slices.DeleteFunc(slices.Clone(q.all), func(z *zone) bool {
			// Those spans end a lag after the node came, which was within a lag of the blackout's end.
			return !slices.ContainsFunc(whileAll(z.members, func(m member) spans { return m.maybeAbsent }), func(empty Interval) bool {
				return empty.To >= blackout.To && empty.To-2*lag <= blackout.To
			})
		})
		restarted := Never
		if i := slices.IndexFunc(t.outages, func(o Outage) bool { return o.NodeLifecycle && o.Killed > blackout.To }); i >= 0 {
			restarted = t.outages[i].Ready
		}
		for _, z := range q.its {
			if slices.ContainsFunc(appearing, func(other *zone) bool { return other != z }) {
				failed := whileAll(z.members, func(m member) spans { return slices.Concat(m.maybeAbsent, m.maybeFailed) })
				stopped = append(stopped, Interval{blackout.To, min(failed.endFrom(blackout.To), restarted)})
			}
		}
	}
	return q.andATurn(stopped)
}

// taintedAtOnset is when the node has a taint that it got as node lifecycle found the blackout: at its start, or after a restart.
// Kubernetes lifts the taints that it saw as that pass began, so one that the same pass asked for or swapped may stay.
func (h History) taintedAtOnset(node Node, blackout Interval, t timing) (stays spans) {
	var onsets spans
	for _, possible := range h.possibleBlackouts() {
		if !possible.intersect(blackout).empty() {
			onsets = append(onsets, Interval{possible.From - t.slack, blackout.From})
		}
	}
	for _, o := range t.outages {
		if o.NodeLifecycle {
			onsets = append(onsets, Interval{o.Started, o.Ready + h.Conditions.NotReadyAllowance})
		}
	}
	tainted := node.withoutFailureTaint().gaps(Interval{0, Never})
	var before []Taint
	for _, v := range node.Versions {
		now := failureTaints(v.Taints)
		if len(now) > 0 && !taintSetOf(before).has(now[len(now)-1]) && merged(onsets).overlaps(v.At) {
			stays = append(stays, Interval{v.At.From, tainted.endFrom(v.At.To)})
		}
		before = now
	}
	return merged(stays)
}

// taintedInBlackout finds a time at which the node had a failure taint that node lifecycle had had time to lift.
func (h History) taintedInBlackout(node Node, t timing) (time.Duration, bool) {
	right := append(node.withoutFailureTaint(), excused(duty{&t, h.Conditions.SilentAllowance + t.slack}, mayBeLate)...)
	for _, blackout := range h.noticedBlackouts(t) {
		if tainted := merged(slices.Concat(right, h.taintedAtOnset(node, blackout, t))).gaps(blackout); len(tainted) > 0 {
			return tainted[0].From, true
		}
	}
	return 0, false
}

// blackoutUnheeded reports whether no node shows that node lifecycle held back in a blackout. That race could explain it, or a fault.
func (h History) blackoutUnheeded(t timing) bool {
	return slices.ContainsFunc(h.noticedBlackouts(t), func(blackout Interval) bool {
		return !slices.ContainsFunc(h.Nodes, func(n Node) bool { return !h.taintedAtOnset(n, blackout, t).overlaps(instant(blackout.From)) })
	})
}
