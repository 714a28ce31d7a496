package observe

import (
	"cmp"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/history"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

const (
	// leastRounds is how often a workload must lose a replacement on one node for that to be a loop.
	leastRounds = 3
	// loopSample bounds the pods of a loop that the oracle is shown.
	loopSample = 20
)

// Loop is a workload that lost pod after pod on one node, to a taint or to its kubelet.
type Loop struct {
	Namespace string    `json:"namespace"`
	Kind      string    `json:"kind"`
	Name      string    `json:"name"`
	Node      string    `json:"node"`
	Pods      int       `json:"pods"`
	From      time.Time `json:"from"`
	To        time.Time `json:"to"`
	// Findings has one for shutdown-loop, if pods were bound to the node after it said that it was shutting down.
	Findings []judge.Finding `json:"findings,omitempty"`
}

type loopKey struct {
	namespace, node string
	owner           Owner
}

// series is a loop in the making. A round is lost pods that came after the last round began.
type series struct {
	Loop
	rounds     int
	roundBegan time.Time
	// sample has the first pods and the last, which shows how long the feeding went on.
	sample []*pod
	host   *node
}

func (l *Ledger) noteLoss(p *pod, at time.Time) {
	if !p.owner.Controller || p.host == nil || p.ended != nil && p.removal != nil {
		return
	}
	// A pod that came to a sound node was not sent to its end, however often that node fails.
	if states := p.host.states; p.ended == nil && len(p.holds) == 0 && (len(states) == 0 || !states[p.host.at(p.bound.To)].evicts()) {
		return
	}
	key := loopKey{p.namespace, p.host.name, p.owner}
	s := l.loops[key]
	if s == nil {
		if len(l.loops) >= maxDeparted {
			l.closeLoops(l.now.Add(-time.Nanosecond))
		}
		s = &series{host: p.host, Loop: Loop{Namespace: p.namespace, Kind: p.owner.Kind, Name: p.owner.Name, Node: p.host.name, From: at.UTC()}}
		l.loops[key] = s
	}
	if s.Pods++; s.rounds == 0 || !p.bound.To.Before(s.roundBegan) {
		s.rounds, s.roundBegan = s.rounds+1, at
	}
	if s.To = later(s.To, at.UTC()); p.ended != nil && p.whole && len(p.states) > 0 && p.states[0].node == "" {
		if len(s.sample) == loopSample {
			s.sample = s.sample[:loopSample-1]
		}
		s.sample = append(s.sample, p)
	}
}

// closeLoops ends those that have lost no pod since then.
func (l *Ledger) closeLoops(since time.Time) {
	var over []*series
	for key, s := range l.loops {
		if s.To.Before(since) || len(l.loops) >= maxDeparted && s.rounds < leastRounds {
			delete(l.loops, key)
			over = append(over, s)
		}
	}
	slices.SortFunc(over, func(a, b *series) int { return cmp.Or(a.From.Compare(b.From), cmp.Compare(a.Name, b.Name)) })
	for _, s := range over {
		if s.rounds >= leastRounds && l.options.Filter.Pod == "" && l.options.Filter.covers(s.Node, Span{s.From, s.To}) {
			l.judgeFeeding(s)
			l.results.addLoop(s.Loop)
		}
	}
}

// judgeFeeding asks the oracle whether the scheduler fed a node that was shutting down.
func (l *Ledger) judgeFeeding(s *series) {
	if len(s.sample) == 0 {
		return
	}
	name := s.Namespace + "/" + s.Name
	x := excerpt{Span: Span{s.From.Add(-Patience).Truncate(time.Second), s.To}}
	// As for a Job, nothing is asked of its coming back: a watch does not tell where it could have.
	x.add(history.WorkloadCreated{Name: name, DaemonSet: s.Kind == "DaemonSet", Job: true, Nodes: []string{s.Node}}, Span{x.From, x.From})
	x.addNode(s.host, x.From)
	for _, p := range s.sample {
		x.addPod(p, judge.Actor{ByCluster: true})
	}
	_, holed := l.holes.meeting(x.Span)
	_, blind := s.host.blind.meeting(x.Span)
	h := l.build(&pod{}, x, l.slack())
	result := judge.Judge(h, l.options.Waivers)
	if holed || blind || len(result.Findings) == 0 || slices.ContainsFunc(result.Findings, func(f judge.Finding) bool { return f.Requirement != oracle.ShutdownLoop }) {
		return
	}
	s.Findings = result.Findings
	l.results.keep(entryOf(name, "A loop on node "+s.Node+", of which some pods are shown.", x.From, h, result), false)
}
