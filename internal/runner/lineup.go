package runner

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/pkg/oracle"
	"github.com/evictcheck/evictcheck/pkg/scenario"
)

const (
	// maxWave bounds the nodes that stand idle while their scenarios wait their turn.
	maxWave = 600
	// maxRestartWaves is how many waves of real time it is worth to keep unlike restarts apart.
	maxRestartWaves = 3
)

// entrant is a scenario that waits to be played, and what the rule predicts of it at the expected slack.
type entrant struct {
	*Played
	slack    time.Duration
	forecast oracle.Forecast
	load     load
}

func enter(played *Played, slack time.Duration) entrant {
	return entrant{played, slack, oracle.Schedule(played.Scenario, slack), loadOf(played.Scenario)}
}

// lineup is the scenarios of one wave, and when each starts.
type lineup struct {
	members []entrant
	timetable
}

// load is what scenarios ask of a target.
type load struct {
	nodes, failed int
	// sole means that one of them needs the cluster to itself, and several that it is not alone.
	sole, several bool
}

func loadOf(s scenario.Scenario) load {
	failed := map[string]bool{}
	for _, step := range s.Steps {
		if node := needsOf(step.Action).fails; node != "" {
			failed[node] = true
		}
	}
	return load{nodes: len(s.Nodes()), failed: len(failed), sole: needsTheCluster(s)}
}

func (l load) plus(o load) load {
	return load{l.nodes + o.nodes, l.failed + o.failed, l.sole || o.sole, l != load{}}
}

// fits leaves a node for the canary.
func (l load) fits(info target.Info) bool {
	return (!l.sole || !l.several) && (info.MaxNodes == 0 || l.nodes < info.MaxNodes) && (info.MaxFailedNodes == 0 || l.failed <= info.MaxFailedNodes)
}

// restartsOf returns when a scenario first restarts the subject or roughens its link,
// and a pattern that it shares with those that do alike from then on; "" if it never does.
func restartsOf(s scenario.Scenario) (first time.Duration, pattern string) {
	for _, step := range s.Steps {
		// A scenario that rests on the subject alone can share a restart that stops the other controllers too.
		if restart, ok := step.Action.(scenario.RestartController); ok && !restsOnManager(s) {
			restart.NodeLifecycle = true
			step.Action = restart
		}
		if fault := faultPattern(step); fault != "" {
			if pattern == "" {
				first = step.At
			}
			pattern += fmt.Sprint(step.At-first, "+", fault, " ")
		}
	}
	return first, pattern
}

func restsOnManager(s scenario.Scenario) bool {
	return slices.ContainsFunc(s.Steps, func(step scenario.Step) bool {
		return needsOf(step.Action).fails != "" || scenario.Is[scenario.CreateDeployment](step) ||
			scenario.Is[scenario.CreateDaemonSet](step) || scenario.Is[scenario.CreateStatefulSet](step)
	})
}

// intoWaves keeps scenarios that restart the subject apart from the rest, and each wave within the target's bounds.
func intoWaves(all []entrant, info target.Info) []lineup {
	var patterns []string
	groups := map[string][]entrant{}
	var rough []entrant
	for _, p := range all {
		if p.rough() {
			rough = append(rough, p)
			continue
		}
		_, pattern := restartsOf(p.Scenario)
		if pattern != "" && groups[pattern] == nil {
			if len(patterns) < maxRestartWaves || info.Virtual {
				patterns = append(patterns, pattern)
			} else {
				pattern = patterns[len(patterns)-1]
			}
		}
		groups[pattern] = append(groups[pattern], p)
	}
	var waves []lineup
	for _, pattern := range append([]string{""}, patterns...) {
		for _, members := range pack(groups[pattern], info) {
			waves = append(waves, paced(members, info)...)
		}
	}
	return append(waves, roughWaves(rough, info)...)
}

// pack puts the slow scenarios together, since a wave lasts as long as its slowest.
func pack(group []entrant, info target.Info) [][]entrant {
	slices.SortStableFunc(group, func(a, b entrant) int {
		return cmp.Or(min(b.load.failed, 1)-min(a.load.failed, 1), cmp.Compare(b.Scenario.Until, a.Scenario.Until))
	})
	var waves [][]entrant
	var loads []load
	for _, p := range group {
		need, i := p.load, 0
		for i < len(waves) && (len(waves[i]) == maxWave || !loads[i].plus(need).fits(info)) {
			i++
		}
		if i == len(waves) {
			waves, loads = append(waves, nil), append(loads, load{})
		}
		waves[i], loads[i] = append(waves[i], p), loads[i].plus(need)
	}
	return waves
}

// paced gives scenarios their timetables, in as few waves as the subject's rate allows.
func paced(members []entrant, info target.Info) (waves []lineup) {
	for len(members) > 0 {
		var wave lineup
		wave, members = pace(members, info)
		waves = append(waves, wave)
	}
	return waves
}
