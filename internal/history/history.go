// Package history turns what the harness did and saw into an [judge.History].
// It has no client and no clock, and is the one place that decides who made a change.
package history

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// maxClockDrift is how far wall time may part from monotonic time during a scenario.
const maxClockDrift = 500 * time.Millisecond

// Setting is where and when a scenario was played. With no Scenario and no APINodes, it is where and when a cluster was watched.
type Setting struct {
	Scenario scenario.Scenario
	Info     target.Info
	// APINodes are the API's names for Scenario.Nodes().
	APINodes []string
	// SpareNodes counts the healthy nodes beside them.
	SpareNodes int
	Start, End time.Time
	// UpSince is when the subject first showed that it was at work after its last start, if that is known.
	UpSince time.Time
	// Held is how long the steps were held back for slow nodes.
	Held time.Duration
	// Slack, if set, is used instead of the one that the probes call for.
	Slack time.Duration
	// Unseen lists the requirements of which the events cannot speak.
	Unseen []oracle.Requirement
}

// ClusterStart is the scenario's start on the cluster's wall clock.
func (s Setting) ClusterStart() time.Time { return s.Start.Round(0).Add(s.Info.ClockOffset) }

type builder struct {
	Setting
	h judge.History
	// nodes indexes the history's by their API names.
	nodes map[string]int
	// requests are the writes whose maker is known, by what they did.
	requests  map[Fact]Event
	requested map[types.UID][]corev1.Toleration
	reserved  map[types.UID][]judge.Reservation
}

// Build joins what the scenario did with what the watches showed. A watch event may come before the reply to its request.
func Build(s Setting, events []Event) judge.History {
	b := builder{Setting: s, nodes: map[string]int{}, requests: map[Fact]Event{}, requested: map[types.UID][]corev1.Toleration{}, reserved: map[types.UID][]judge.Reservation{}}
	b.h = judge.History{Until: s.Scenario.Until + s.Held, End: s.End.Sub(s.Start), Unseen: s.Unseen}
	for _, id := range s.Scenario.Requirements {
		b.h.About = append(b.h.About, oracle.Requirement(id))
	}
	for i, name := range s.Scenario.Nodes() {
		b.nodes[s.APINodes[i]], b.h.Nodes = i, append(b.h.Nodes, judge.Node{Name: name})
	}
	if !s.played() {
		b.h.Until, b.Info.Shared = b.h.End, true
		b.admitNodes(events)
	}
	if !s.UpSince.IsZero() {
		b.h.UpSince = new(s.UpSince.Sub(s.Start))
	}
	for _, name := range s.Scenario.Devices() {
		b.h.Devices = append(b.h.Devices, judge.Node{Name: name})
	}
	for _, e := range events {
		b.add(e)
	}
	b.addPods(events)
	b.addNodes(events)

	measured := Measure(events, s.Slack, s.Scenario.Stretch)
	b.h.Conditions = judge.Conditions{
		Slack: measured.Slack, Stretch: s.Scenario.Stretch, RequestRate: s.Info.Rate(), ClockError: s.Info.ClockError,
		NotReadyAllowance: s.Info.NotReadyAllowance, SilentAllowance: s.Info.SilentAllowance,
		RecoveryWait:        judge.RecoveryWaitFor(s.Info.NodeGracePeriod),
		DisruptionCondition: s.Info.DisruptionCondition, Shared: b.Info.Shared,
	}
	if s.Info.Settings != nil && s.Scenario.FailsNodes() {
		set := s.Info.Settings.Stretched(s.Scenario.Stretch)
		b.h.Conditions.Pacing = &judge.Pacing{
			Rate: set.EvictionRate, SecondaryRate: set.SecondaryRate, LargeZone: set.LargeZone, UnhealthyShare: set.UnhealthyShare,
			RequestRate: set.RequestRate, SpareNodes: s.SpareNodes,
		}
	}
	if measured.needed > measured.Slack {
		b.h.Conditions.StretchedSlack = measured.needed
	}
	b.doubt(measured.Doubt)
	b.doubt(clockDoubt(s.End.Round(0).Sub(s.Start.Round(0)), b.h.End))
	b.weighEvidence(events)
	return b.h
}

func (b *builder) add(e Event) {
	at := b.interval(e.At)
	switch fact := e.What.(type) {
	case Step:
		b.h.Steps = append(b.h.Steps, judge.StepRecord{Kind: fact.Kind, Planned: fact.Planned, At: at, Idle: fact.Idle})
	case Wrote, PodDeleted, PodReleased, PodFinished, NodeDeleted:
		b.requests[fact] = e
	case Requested:
		b.requested[fact.Pod] = fact.Tolerations
	case NullTimeAdded:
		b.node(string(fact)).NullTimeAdded = true
	case HealthSet:
		node := b.node(fact.Node)
		node.Health = append(node.Health, judge.HealthChange{At: at, Health: fact.Health, Shutdown: fact.Shutdown})
	case WorkloadCreated:
		fact.Created = at
		b.h.Workloads = append(b.h.Workloads, judge.Workload(fact))
	case Outage:
		if fact.CanaryIgnored || (at.To > 0 && at.From <= b.h.End) {
			b.h.Outages = append(b.h.Outages, judge.Outage{Killed: at.From, Started: fact.Started.Sub(b.Start), Ready: at.To, CanaryIgnored: fact.CanaryIgnored, NodeLifecycle: fact.NodeLifecycle})
		} else if at.To <= 0 {
			b.h.UpSince = new(at.To)
		}
	case Refusal:
		b.h.Refusals = append(b.h.Refusals, at)
	case WatchFault:
		b.addWatchFault(fact, at)
	case WriteFault:
		b.addWriteFault(fact, at)
	case SliceWritten:
		b.addSlice(fact, at)
	case RuleWritten:
		b.addRule(fact, at)
	case RuleSeen:
		b.addReport(fact, at)
	case Allocated:
		fact.At = at
		b.h.Allocations = append(b.h.Allocations, judge.Allocation(fact))
	case Reserved:
		b.addReservation(fact, at)
	case DeviceSeen:
		b.addDevice(fact, at)
	case Queued:
		b.h.Queued = append(b.h.Queued, at)
	case Doubt:
		b.doubt(string(fact))
	case PodSeen, NodeSeen, Probe, Stall: // read once every request is known
	}
}

func (b *builder) node(apiName string) *judge.Node {
	if i, known := b.nodes[apiName]; known {
		return &b.h.Nodes[i]
	}
	return nil
}

func (b *builder) interval(s Span) judge.Interval {
	return judge.Interval{From: s.From.Sub(b.Start), To: s.To.Sub(b.Start)}
}

func (b *builder) doubt(doubt string) {
	if doubt != "" && !slices.Contains(b.h.Doubts, doubt) {
		b.h.Doubts = append(b.h.Doubts, doubt)
	}
}

func clockDoubt(wall, monotonic time.Duration) string {
	if drift := (wall - monotonic).Abs(); drift > maxClockDrift {
		return "wall time jumped by " + drift.Round(100*time.Millisecond).String() + ": the machine slept, or its clock was set"
	}
	return ""
}
