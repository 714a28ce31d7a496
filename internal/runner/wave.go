package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/pkg/scenario"
)

const (
	// maxWave bounds the nodes that stand idle while their scenarios wait their turn.
	maxWave = 600
	// maxRestartWaves is how many waves of real time it is worth to keep unlike restarts apart.
	maxRestartWaves = 3
	openersAtOnce   = 8
)

// load is what scenarios ask of a target.
type load struct{ nodes, failed int }

func loadOf(s scenario.Scenario) load {
	failed := map[string]bool{}
	for _, step := range s.Steps {
		switch a := step.Action.(type) {
		case scenario.SetNodeReady:
			failed[a.Node] = true
		case scenario.ShutdownNode:
			failed[a.Node] = true
		}
	}
	return load{len(s.Nodes()), len(failed)}
}

func (l load) plus(o load) load { return load{l.nodes + o.nodes, l.failed + o.failed} }

// fits leaves a node for the canary.
func (l load) fits(info target.Info) bool {
	return (info.MaxNodes == 0 || l.nodes < info.MaxNodes) && (info.MaxFailedNodes == 0 || l.failed <= info.MaxFailedNodes)
}

// restartsOf returns when a scenario first restarts the subject, and a pattern
// that it shares with those that restart alike from then on; "" if it never does.
func restartsOf(s scenario.Scenario) (first time.Duration, pattern string) {
	for _, step := range s.Steps {
		if restart, ok := step.Action.(scenario.RestartController); ok {
			if pattern == "" {
				first = step.At
			}
			pattern += fmt.Sprint(step.At-first, "+", restart.Down, " ")
		}
	}
	return first, pattern
}

// intoWaves keeps scenarios that restart the subject apart from the rest, and each wave within the target's bounds.
func intoWaves(all []*Played, info target.Info) [][]*Played {
	var patterns []string
	groups := map[string][]*Played{}
	for _, p := range all {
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
	var waves [][]*Played
	for _, pattern := range append([]string{""}, patterns...) {
		waves = append(waves, pack(groups[pattern], info)...)
	}
	return waves
}

// pack puts the slow scenarios together, since a wave lasts as long as its slowest.
func pack(group []*Played, info target.Info) [][]*Played {
	slices.SortStableFunc(group, func(a, b *Played) int {
		return cmp.Or(min(loadOf(b.Scenario).failed, 1)-min(loadOf(a.Scenario).failed, 1), cmp.Compare(b.Scenario.Until, a.Scenario.Until))
	})
	var waves [][]*Played
	var loads []load
	for _, p := range group {
		need, i := loadOf(p.Scenario), 0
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

// wave is scenarios that run side by side.
type wave struct {
	*Runner
	restarter *restarter
	// backlog is how long a subject at its rate limit may need for the wave's worst burst.
	backlog time.Duration
}

func (r *Runner) playWave(ctx context.Context, members []*Played) {
	scenarios := make([]scenario.Scenario, len(members))
	for i, member := range members {
		scenarios[i] = member.Scenario
	}
	timetable := pace(scenarios, r.info)
	w := &wave{Runner: r, restarter: newRestarter(r), backlog: timetable.backlog}
	players := w.prepare(ctx, members)
	if ctx.Err() == nil {
		r.tell(Event{Note: fmt.Sprintf("playing a wave of %d, for about %s", len(members), timetable.length.Round(time.Second))})
	}

	var playing, restarting sync.WaitGroup
	done := make(chan struct{})
	restarting.Go(func() { w.restarter.serve(ctx, done) })
	start := time.Now()
	for i, p := range players {
		playing.Go(func() {
			if p != nil {
				p.play(ctx, start.Add(timetable.starts[i]))
			}
			if ctx.Err() == nil {
				r.tell(Event{Played: members[i]})
			}
		})
	}
	playing.Wait()
	close(done)
	restarting.Wait()
}

// prepare opens the sandboxes and waits for the subject. A scenario whose sandbox fails gets no player.
func (w *wave) prepare(ctx context.Context, members []*Played) []*player {
	players := make([]*player, len(members))
	var opening errgroup.Group
	opening.SetLimit(openersAtOnce)
	for i, member := range members {
		opening.Go(func() error {
			sandbox, err := w.target.Open(ctx, len(member.Scenario.Nodes()))
			if err != nil {
				member.History.Doubts = []string{"making its namespace and nodes: " + err.Error()}
				return nil
			}
			players[i] = newPlayer(w, member, sandbox)
			return nil
		})
	}
	_ = opening.Wait() // each failure is in its own scenario's history

	w.resetProbes()
	w.canary.check(ctx)
	w.recorder.catchUp(ctx, time.Now())
	if w.canary.ignored == nil {
		w.resetProbes() // what is past matters only if it may be why the canary was ignored
	}
	return players
}

func (r *Runner) resetProbes() {
	r.recorder.pods.reset()
	r.recorder.nodes.reset()
}
