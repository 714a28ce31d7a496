package main

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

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
	start := n.latest.CreationTimestamp.Time
	interval := func(s span) judge.Interval { return judge.Interval{From: s.from.Sub(start), To: s.to.Sub(start)} }
	h := judge.History{
		Until: time.Since(start), End: time.Since(start),
		Conditions: judge.Conditions{Slack: t.slack, DisruptionCondition: true},
		Nodes:      []judge.Node{{Name: name}},
	}
	for _, outage := range t.outages {
		at := interval(outage)
		h.Outages = append(h.Outages, judge.Outage{Killed: at.From, Started: at.From, Ready: at.To})
	}

	var previous span
	for _, v := range n.versions {
		at, byStep := r.writes[v.version]
		if !byStep {
			at = span{previous.from, v.seen}
		}
		previous = at
		version := judge.NodeVersion{At: interval(at), Actor: judge.Actor{ByStep: byStep}}
		for _, taint := range v.taints {
			shown := judge.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect}
			if taint.TimeAdded != nil {
				shown.TimeAdded = new(taint.TimeAdded.Sub(start))
			}
			version.Taints = append(version.Taints, shown)
		}
		h.Nodes[0].Versions = append(h.Nodes[0].Versions, version)
	}

	for _, label := range slices.Sorted(maps.Keys(n.pods)) {
		p := n.pods[label]
		version := judge.PodVersion{
			At: interval(span{p.created, p.created.Add(time.Second)}), Actor: judge.Actor{ByStep: true},
			Node: name, Tolerations: p.tolerations, Phase: corev1.PodRunning,
		}
		// Admission appends its tolerations to the one that was asked for.
		pod := judge.Pod{Label: p.name, Name: p.name, Requested: p.tolerations[:1], Versions: []judge.PodVersion{version}}
		if p.evicted != nil {
			version.At, version.ByStep, version.Deleting, version.DisruptionTarget = interval(*p.evicted), false, true, p.marked
			pod.Versions = append(pod.Versions, version)
		}
		h.Pods = append(h.Pods, pod)
	}
	return h
}
