package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/history"
	"github.com/evictcheck/evictcheck/internal/judge"
)

// trial is how the oracle is to judge some nodes.
type trial struct {
	nodes   []string
	slack   time.Duration
	outages []span
	waivers judge.Waivers
}

// judgement sums up the oracle's verdicts.
type judgement struct {
	pods, evicted int
	// faults are the findings in force, and the reasons for an inconclusive verdict.
	faults []string
}

func (j *judgement) goal(subject string) goal {
	if len(j.faults) > 0 {
		return goalf(false, "%s: the oracle has %d objections, such as: %s", subject, len(j.faults), j.faults[0])
	}
	return goalf(true, "%s: the oracle accepts %d evictions and %d pods kept", subject, j.evicted, j.pods-j.evicted)
}

// judge puts each node and its pods before the oracle as one history, which ends now.
func (r *record) judge(j *judgement, t trial) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range t.nodes {
		result := judge.Judge(r.history(name, t), t.waivers)
		for _, outcome := range result.Pods {
			j.pods++
			if outcome.EvictedAt != nil {
				j.evicted++
			}
		}
		for _, f := range result.Findings {
			if !f.Waived {
				j.faults = append(j.faults, fmt.Sprintf("%s: %s [%s]", f.Pod, f.Message, f.Requirement))
			}
		}
		if result.Verdict == judge.Inconclusive {
			j.faults = append(j.faults, name+" is inconclusive: "+result.Reason)
		}
	}
}

func (r *record) history(name string, t trial) judge.History {
	n := r.nodes[name]
	events := slices.Clone(n.events)
	for _, outage := range t.outages {
		events = append(events, history.Event{What: history.Outage{Started: outage.From}, At: outage})
	}
	h := history.Build(history.Setting{Start: n.latest.CreationTimestamp.Time, End: time.Now()}, events)
	// No request rate is given, so that no pod is excused for waiting its turn.
	h.Conditions = judge.Conditions{Slack: t.slack, DisruptionCondition: true}
	return h
}
