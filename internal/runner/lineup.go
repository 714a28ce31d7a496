package runner

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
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
	forecast judge.Forecast
	load     load
}

func enter(played *Played, slack time.Duration) entrant {
	return entrant{played, slack, judge.Schedule(played.Scenario, slack), loadOf(played.Scenario)}
}

// lineup is the scenarios of one wave, and when each starts.
type lineup struct {
	members []entrant
	timetable
}

// load is what scenarios ask of a target.
type load struct {
	nodes, failed int
	// remakes means that a deleted node is made again.
	remakes bool
	// sole means that one of them needs the cluster to itself, and several that it is not alone.
	sole, several bool
}

func loadOf(s scenario.Scenario) load {
	failed, deleted, remakes := map[string]bool{}, map[string]bool{}, false
	for _, step := range s.Steps {
		if node := needsOf(step.Action).fails; node != "" {
			failed[node] = true
		}
		if len(deleted) > 0 && slices.ContainsFunc(scenario.PartsOf(step.Action).Nodes, func(node string) bool { return deleted[node] }) {
			remakes = true
		}
		if deletion, ok := step.Action.(scenario.DeleteNode); ok {
			deleted[deletion.Node] = true
		}
	}
	return load{nodes: len(s.Nodes()), failed: len(failed), remakes: remakes, sole: needsTheCluster(s)}
}

// spareNodes is how many healthy nodes stand for the rest of the cluster, so that a scenario's failures make no zone unhealthy.
func (e entrant) spareNodes(info target.Info) int {
	const harmless = 2
	if info.Settings == nil || e.load.failed <= harmless || e.Scenario.CountsNodes() {
		return 0
	}
	return e.load.failed
}

func (l load) plus(o load) load {
	return load{nodes: l.nodes + o.nodes, failed: l.failed + o.failed, sole: l.sole || o.sole, several: l != load{}}
}

// fits leaves a node for the canary. Where the settings are known, the oracle allows for a scenario's own failures, however many.
func (l load) fits(info target.Info) bool {
	fewFail := info.MaxFailedNodes == 0 || l.failed <= info.MaxFailedNodes || info.Settings != nil && !l.several
	return (!l.sole || !l.several) && (info.MaxNodes == 0 || l.nodes < info.MaxNodes) && fewFail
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
	return s.FailsNodes() || slices.ContainsFunc(s.Steps, scenario.CreatesWorkload)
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
