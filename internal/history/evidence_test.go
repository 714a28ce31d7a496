package history

import (
	"strings"
	"testing"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

func TestAStallSpoilsOnlyWhatRestedOnIt(t *testing.T) {
	var (
		bare      = event(0, 100, unknown, pod("1"))
		failure   = event(4000, 4010, byStep, HealthSet{Node: apiNode, Health: scenario.NotReady})
		scheduled = event(4000, 4010, byStep, WorkloadCreated{Name: "web"})
		pinned    = event(4000, 4010, byStep, WorkloadCreated{Name: "web", SetNodeName: true})
	)
	for name, c := range map[string]struct {
		step, stall  Event
		doubts, gaps int
	}{
		"the subject":                             {bare, event(2000, 9000, unknown, Stall{Subject}), 0, 1},
		"the subject, before the start":           {bare, event(-9000, -1000, unknown, Stall{Subject}), 0, 0},
		"the subject, after the end":              {bare, event(10000, 20000, unknown, Stall{Subject}), 0, 0},
		"the manager, with bare pods":             {bare, event(2000, 9000, unknown, Stall{Manager}), 0, 0},
		"the manager, with a failed node":         {failure, event(2000, 9000, unknown, Stall{Manager}), 1, 0},
		"the manager, still catching up":          {failure, event(-7000, 3000, unknown, Stall{Manager}), 1, 0},
		"the manager, long before":                {failure, event(-9000, -4000, unknown, Stall{Manager}), 0, 0},
		"the manager, with a pinned workload":     {pinned, event(2000, 9000, unknown, Stall{Manager}), 1, 0},
		"the scheduler, with a workload":          {scheduled, event(2000, 9000, unknown, Stall{Scheduler}), 1, 0},
		"the scheduler, with a pinned workload":   {pinned, event(2000, 9000, unknown, Stall{Scheduler}), 0, 0},
		"the scheduler, with a failed node alone": {failure, event(2000, 9000, unknown, Stall{Scheduler}), 0, 0},
	} {
		if h := Build(setting(), []Event{c.step, c.stall}); len(h.Doubts) != c.doubts || len(h.Gaps) != c.gaps {
			t.Errorf("%s: got doubts %q and gaps %q", name, h.Doubts, h.Gaps)
		}
	}
}

func TestARefusalThatLetADeleteThroughProvesNothing(t *testing.T) {
	refusal := event(1000, 8100, byStep, Refusal{Confirmed: event(1100, 8000, byStep, nil).At})
	for name, c := range map[string]struct {
		events []Event
		leaked bool
	}{
		"in its middle":           {[]Event{event(2000, 2200, unknown, pod("2", deleting))}, true},
		"perhaps before it began": {[]Event{event(1050, 1200, unknown, pod("2", deleting))}, false},
		"perhaps after it ended":  {[]Event{event(7900, 8050, unknown, pod("2", deleting))}, false},
		"the end of an earlier":   {[]Event{event(500, 600, unknown, pod("2", deleting)), event(2000, 2200, unknown, pod("3", deleting, gone))}, false},
		"the scenario's own":      {[]Event{event(2000, 2100, byStep, PodDeleted("a")), event(2000, 2200, unknown, pod("2", gone))}, false},
	} {
		result := judge.Judge(Build(setting(), append([]Event{refusal, event(0, 100, unknown, pod("1"))}, c.events...)), judge.Waivers{})
		if strings.Contains(result.Reason, "refusal of deletes did not take effect") != c.leaked {
			t.Errorf("%s: got %s (%s)", name, result.Verdict, result.Reason)
		}
	}
}
