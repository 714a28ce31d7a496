package observe

import (
	"cmp"
	"container/heap"
	"maps"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/target"
)

const (
	// Patience is how far behind an evictor may be while nothing shows that it was running. It is
	// what a run gives a subject after each start.
	Patience = 30 * time.Second
	// lookahead is how long a log is read on before a pod is judged. A node reports at least every five
	// minutes, and what becomes of its taint meanwhile decides what the reference would have done.
	lookahead = 10 * time.Minute
	// maxDeparted bounds the pods that have gone and wait for a verdict, and those that are still remembered after it.
	maxDeparted = 10_000
	// forgetAfter is how long what has ended can still bear on a pod.
	forgetAfter = time.Hour
)

// Options say how to judge. The zero value judges a log strictly.
type Options struct {
	Waivers judge.Waivers
	// Slack is how late the evictor may be. If it is 0, that is [judge.MaxSlack], or [Patience] while its Lease is not seen.
	Slack time.Duration
	// Rate is how many requests a second the evictor may send; 0 means Kubernetes' default.
	Rate       float64
	ClockError time.Duration
	// Live means that the sightings come from a watch, which misses no write and knows no writer.
	Live bool
	// Unmarked means that the cluster is too old to give evicted pods DisruptionTarget.
	Unmarked bool
	Filter   Filter
	// Reference plays a history's pod against the reference controller, and returns when that evicts it, or [judge.Never].
	// It is asked only where the rule leaves a choice.
	Reference func(judge.History, judge.Pod) (time.Duration, error)
	// Tell, if set, hears of each record at once, and of a pod that is overdue before its fate is known.
	Tell func(Record)
}

type podName struct{ namespace, name string }

// Ledger follows a cluster's objects, and judges each pod when its time has come. It is not safe for concurrent use.
type Ledger struct {
	options Options
	results *Results
	// began and now are the ends of the time that the input covers so far.
	began, now, swept time.Time

	pods    map[podName]*pod
	nodes   map[string]*node
	devices devices
	evictor evictor
	loops   map[loopKey]*series
	// holes are when the input may lack any write.
	holes spans

	reviews reviews
	// departing pods wait for their verdict, awaiting ones for their node to report first, and departed ones to be forgotten.
	departing, awaiting, departed []*pod
}

// NewLedger returns one that has seen nothing. Its input begins then.
func NewLedger(o Options, began time.Time) *Ledger {
	o.Rate = cmp.Or(o.Rate, target.UsualRate)
	return &Ledger{
		options: o, results: newResults(), began: began, now: began,
		pods: map[podName]*pod{}, nodes: map[string]*node{}, devices: newDevices(), loops: map[loopKey]*series{},
	}
}

func (l *Ledger) slack() time.Duration { return cmp.Or(l.options.Slack, judge.MaxSlack) }

// vague is the width from which a write's span does not say when it was made.
func (l *Ledger) vague() time.Duration { return max(l.options.Slack, judge.MaxSlack) }

func (l *Ledger) patience() time.Duration { return cmp.Or(l.options.Slack, Patience) }

// See takes a sighting. Those of one object must come in the API's order.
func (l *Ledger) See(s Sighting) {
	switch s.Resource {
	case Pods:
		l.seePod(s)
	case Nodes:
		l.seeNode(s)
	case Leases:
		l.evictor.seeLease(s)
	case Slices:
		l.seeSlice(s)
	case Claims:
		l.seeClaim(s)
	case Rules:
		l.seeRule(s)
	}
}

// Hole notes a span from which any write may be missing.
func (l *Ledger) Hole(during Span) { l.holes.add(during) }

// Trouble notes a span in which the API server did not answer, so that the evictor may not have reached it either.
func (l *Ledger) Trouble(during Span) {
	l.evictor.troubles.add(Span{during.From, during.To.Add(Patience)})
}

// Advance says that every write up to now has been seen, and judges what can be judged by then.
func (l *Ledger) Advance(now time.Time) {
	l.now = later(l.now, now)
	hold := lookahead
	if l.options.Live {
		hold = 0
	}
	for len(l.reviews) > 0 && !l.reviews[0].review.After(l.now) {
		l.review(heap.Pop(&l.reviews).(*pod), false)
	}
	// A watch that is behind must catch up first, however many wait.
	for len(l.departing) > 0 && (len(l.departing) > maxDeparted && !l.options.Live || l.now.Sub(l.departing[0].removal.noticed) >= hold) {
		if p := pop(&l.departing); l.options.Live && p.cause() == ByTaint && l.mayHaveJustStarted(p) {
			l.awaiting = append(l.awaiting, p)
		} else {
			l.conclude(p)
		}
	}
	for len(l.awaiting) > 0 && l.now.Sub(l.awaiting[0].removal.To) >= reportTime {
		l.conclude(pop(&l.awaiting))
	}
	l.forget()
}

// Close judges all that is left. The caller must close the results.
func (l *Ledger) Close() *Results {
	for _, p := range slices.Concat(l.awaiting, l.departing) {
		if l.options.Live && p.removal.To.After(l.now) {
			p.blind.add(Span{l.now, p.removal.To})
		}
		l.conclude(p)
	}
	var open []*pod
	for _, p := range l.pods {
		if p.removal == nil && (p.exposed || p.ended != nil) {
			open = append(open, p)
		}
	}
	slices.SortFunc(open, func(a, b *pod) int { return cmp.Compare(a.label(), b.label()) })
	for _, p := range open {
		if l.review(p, true); p.ended != nil {
			l.record(l.departure(p))
		}
	}
	l.closeLoops(endless)
	l.results.Covered = Span{l.began, l.now}
	return l.results
}

func (l *Ledger) forget() {
	for len(l.departed) > 0 {
		p := l.departed[0]
		if len(l.departed) <= maxDeparted && (p.gone == nil || l.now.Sub(p.gone.To) < 2*Patience) {
			break
		}
		// A watch will say when the pod has gone. A log may never.
		if pop(&l.departed); l.pods[p.podName] == p && (p.gone != nil || !l.options.Live) {
			delete(l.pods, p.podName)
		}
		p.lingers = true
	}
	if l.now.Sub(l.swept) < lookahead {
		return
	}
	l.swept = l.now
	old := l.now.Add(-forgetAfter)
	maps.DeleteFunc(l.nodes, func(_ string, n *node) bool { return len(n.pods) == 0 && n.obsolete(old) })
	l.devices.forget(old)
	l.evictor.forget(old)
	l.closeLoops(old)
}

func pop(queue *[]*pod) *pod {
	p := (*queue)[0]
	(*queue)[0], *queue = nil, (*queue)[1:]
	return p
}
