package history

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

const (
	ms       = time.Millisecond
	apiNode  = "run-7-node-0"
	reserved = "evictcheck.io/reserved"
)

var (
	start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

	unknown   = judge.Actor{}
	byStep    = judge.Actor{ByStep: true}
	bySubject = judge.Actor{BySubject: true}
	byCluster = judge.Actor{ByCluster: true}
)

// setting is a scenario of 10 s on one node, "worker", on a cluster whose clock is 2 s ahead.
func setting() Setting {
	return Setting{
		Scenario: scenario.Scenario{Until: 10 * time.Second, Steps: []scenario.Step{{Action: scenario.CreatePod{Name: "web", Node: "worker"}}}},
		Info:     target.Info{ReservedTaints: []string{reserved}, ClockOffset: 2 * time.Second},
		APINodes: []string{apiNode}, Start: start, End: start.Add(10 * time.Second),
	}
}

// event and at take milliseconds from the start.
func event(from, to time.Duration, by judge.Actor, what Fact) Event {
	return Event{What: what, At: Span{start.Add(from * ms), start.Add(to * ms)}, By: by}
}

func at(from, to time.Duration) judge.Interval { return judge.Interval{From: from * ms, To: to * ms} }

func check[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func TestRequestsAreDatedFromTheStart(t *testing.T) {
	s := setting()
	s.Held, s.Scenario.Requirements = time.Second, []string{"retry"}
	s.Info = target.Info{ClockError: 1, NotReadyAllowance: 2, SilentAllowance: 3, DisruptionCondition: true, Shared: true}
	check(t, Build(s, []Event{
		event(1000, 1010, byStep, Step{Kind: "deletePod", Planned: time.Second, Idle: "it had gone"}),
		event(2000, 2020, byStep, HealthSet{Node: apiNode, Health: scenario.NotReady, Shutdown: true}),
		event(2500, 2500, byStep, NullTimeAdded(apiNode)),
		event(3000, 3030, byStep, WorkloadCreated{Name: "agent", DaemonSet: true}),
		event(4000, 6000, byStep, Refusal{}),
		{What: Doubt("the watch expired")}, {What: Doubt("a heartbeat was late")}, {What: Doubt("the watch expired")},
	}), judge.History{
		Until: 11 * time.Second, End: 10 * time.Second, About: []oracle.Requirement{"retry"},
		Conditions: judge.Conditions{Slack: judge.MinSlack, ClockError: 1, NotReadyAllowance: 2, SilentAllowance: 3, RequestRate: target.UsualRate, RecoveryWait: judge.RecoveryWaitFor(0), DisruptionCondition: true, Shared: true},
		Steps:      []judge.StepRecord{{Kind: "deletePod", Planned: time.Second, At: at(1000, 1010), Idle: "it had gone"}},
		Nodes: []judge.Node{{Name: "worker", NullTimeAdded: true,
			Health: []judge.HealthChange{{At: at(2000, 2020), Health: scenario.NotReady, Shutdown: true}}}},
		Workloads: []judge.Workload{{Name: "agent", DaemonSet: true, Created: at(3000, 3030)}},
		Refusals:  []judge.Interval{at(4000, 6000)},
		Doubts:    []string{"the watch expired", "a heartbeat was late"},
	})
}

func TestOnlyOutagesThatBearOnTheScenarioAreKept(t *testing.T) {
	for name, c := range map[string]struct {
		killed, ready time.Duration
		ignored, kept bool
	}{
		"within it":                 {2000, 4000, false, true},
		"across its start":          {-2000, 1, false, true},
		"at its very end":           {10000, 12000, false, true},
		"over by its start":         {-2000, 0, false, false},
		"after its end":             {10001, 12000, false, false},
		"an earlier ignored canary": {-40000, -10000, true, true},
	} {
		t.Run(name, func(t *testing.T) {
			started := (c.killed + 500) * ms
			var want []judge.Outage
			if c.kept {
				want = []judge.Outage{{Killed: c.killed * ms, Started: started, Ready: c.ready * ms, CanaryIgnored: c.ignored}}
			}
			check(t, Build(setting(), []Event{event(c.killed, c.ready, byStep, Outage{Started: start.Add(started), CanaryIgnored: c.ignored})}).Outages, want)
		})
	}
}

func TestProbesSetTheSlack(t *testing.T) {
	for name, c := range map[string]struct {
		probes           []Probe
		fixed            time.Duration
		slack, stretched time.Duration
		doubts           []string
	}{
		"none, as in virtual time": {slack: judge.MinSlack},
		"quick":                    {probes: []Probe{{Delay: 20 * ms}}, slack: judge.MinSlack},
		"the worst counts":         {probes: []Probe{{Delay: 410 * ms}, {Delay: ms}}, slack: 2100 * ms},
		"past the bound":           {probes: []Probe{{Delay: time.Second}}, slack: judge.MaxSlack, stretched: 4500 * ms},
		"a stall": {probes: []Probe{{Delay: 4 * time.Second}}, slack: judge.MaxSlack, stretched: 16500 * ms,
			doubts: []string{"the machine was too slow: a write took 4s to reach the watch"}},
		"a stall within a fixed slack": {probes: []Probe{{Delay: 4 * time.Second}}, fixed: 20 * time.Second, slack: 20 * time.Second},
		"a refused probe": {probes: []Probe{{Err: errors.New("no route")}, {Delay: 4 * time.Second}}, slack: judge.MaxSlack, stretched: 16500 * ms,
			doubts: []string{"the API server failed a probe: no route"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := setting()
			s.Slack = c.fixed
			var events []Event
			for _, probe := range c.probes {
				events = append(events, Event{What: probe})
			}
			h := Build(s, events)
			check(t, h.Conditions, judge.Conditions{Slack: c.slack, StretchedSlack: c.stretched, RequestRate: target.UsualRate, RecoveryWait: judge.RecoveryWaitFor(0)})
			check(t, h.Doubts, c.doubts)
		})
	}
}

func TestASleepingLaptopRaisesADoubt(t *testing.T) {
	if doubt := clockDoubt(10*time.Minute, 20*time.Second); doubt == "" {
		t.Error("no doubt after ten minutes of wall time passed in twenty seconds")
	}
	if doubt := clockDoubt(20010*time.Millisecond, 20*time.Second); doubt != "" {
		t.Error(doubt)
	}
}
