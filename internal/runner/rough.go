package runner

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
)

// How far other scenarios' steps keep from a watch fault: a step may run late, and client-go pauses before it lists again.
const (
	beforeGap   = 2 * time.Second
	afterGap    = 500 * time.Millisecond
	afterExpiry = 2500 * time.Millisecond
	// longestOverlay keeps the faults that enter one history few.
	longestOverlay = time.Minute
)

// roughens reports whether a step puts a fault on the link that the whole subject feels.
// A write that is kept waiting does: it may occupy the only worker.
func roughens(step scenario.Step) bool {
	write, _ := step.Action.(scenario.WriteFault)
	return scenario.Is[scenario.WatchFault](step) || write.Fault.Blocks() || write.Fault == scenario.Kill
}

func kills(step scenario.Step) bool {
	write, _ := step.Action.(scenario.WriteFault)
	return write.Fault == scenario.Kill || scenario.Is[scenario.RestartController](step)
}

func (e entrant) rough() bool { return slices.ContainsFunc(e.Scenario.Steps, roughens) }

// roughWaves lines up the scenarios that have the same faults. In real time
// the groups then share a wave, each in its turn, unless they kill the subject.
func roughWaves(all []entrant, info target.Info) (waves []lineup) {
	var patterns []string
	groups := map[string][]entrant{}
	for _, e := range all {
		_, pattern := restartsOf(e.Scenario)
		if groups[pattern] == nil {
			patterns = append(patterns, pattern)
		}
		groups[pattern] = append(groups[pattern], e)
	}
	var sharing []lineup
	for _, pattern := range patterns {
		for _, members := range pack(groups[pattern], info) {
			if group := paced(members, info); info.Virtual || slices.ContainsFunc(members[0].Scenario.Steps, kills) {
				waves = append(waves, group...)
			} else {
				sharing = append(sharing, group...)
			}
		}
	}
	// A group's quiet end can overlap the next one's faults, so those with none, and then the longest, go first.
	slices.SortStableFunc(sharing, func(a, b lineup) int {
		return cmp.Or(min(len(a.gaps()), 1)-min(len(b.gaps()), 1), cmp.Compare(b.length, a.length))
	})
	shared := len(waves)
	for _, group := range sharing {
		if last := len(waves) - 1; last < shared || !waves[last].overlay(group, info) {
			waves = append(waves, group)
		}
	}
	return waves
}

// faultPattern is what a step adds to the pattern of the scenarios that can be lined up with it, or "".
func faultPattern(step scenario.Step) string {
	if write, ok := step.Action.(scenario.WriteFault); ok && roughens(step) {
		return fmt.Sprint(write.Fault, write.For)
	}
	if watch, ok := step.Action.(scenario.WatchFault); ok {
		watch.ReadsFail = false // That stays within its scenario.
		return fmt.Sprint(watch)
	}
	if kills(step) {
		return fmt.Sprint(step.Action)
	}
	return ""
}

// overlay adds a group to the wave, as early as neither's faults hide the other's steps. It reports whether there was room.
func (l *lineup) overlay(group lineup, info target.Info) bool {
	var need load
	for _, member := range slices.Concat(l.members, group.members) {
		need = need.plus(loadOf(member.Scenario))
	}
	if !need.fits(info) || len(l.members)+len(group.members) > maxWave {
		return false
	}
	for offset := time.Duration(0); offset+group.length <= longestOverlay; offset += slot {
		if l.hides(group, offset) || group.hides(*l, -offset) || !l.hasRateFor(group, offset, info) {
			continue
		}
		for _, start := range group.starts {
			l.starts = append(l.starts, start+offset)
		}
		l.members, l.length = slices.Concat(l.members, group.members), max(l.length, offset+group.length)
		return true
	}
	return false
}

// touch is a stretch of a wave in which something happens to a resource, or to the watches of it.
type touch struct {
	of       scenario.Watched
	from, to time.Duration
}

// gaps are the lineup's watch faults, with the room that they need.
func (l lineup) gaps() (gaps []touch) {
	l.eachStep(func(at time.Duration, action scenario.Action) {
		if a, ok := action.(scenario.WatchFault); ok {
			room := afterGap
			if a.Then.Relists() {
				room = afterExpiry
			}
			for _, of := range a.Resources() {
				gaps = append(gaps, touch{of, at - beforeGap, at + a.Hold + room})
			}
		}
	})
	return gaps
}

// hides reports whether one of l's gaps would cover a step of other, if that started offset later.
func (l lineup) hides(other lineup, offset time.Duration) bool {
	var steps []touch
	other.eachStep(func(at time.Duration, action scenario.Action) {
		if a, ok := action.(scenario.WatchFault); ok {
			for _, of := range a.Resources() {
				steps = append(steps, touch{of, at, at + a.Hold})
			}
		} else if scenario.OnDevices(scenario.Step{Action: action}) {
			steps = append(steps, touch{scenario.WatchedSlices, at, at}) // no fault parts it from claims and rules
		} else if parts := scenario.PartsOf(action); parts.Pod != "" {
			steps = append(steps, touch{scenario.WatchedPods, at, at})
		} else if len(parts.Nodes) > 0 {
			steps = append(steps, touch{scenario.WatchedNodes, at, at})
		}
	})
	return slices.ContainsFunc(l.gaps(), func(gap touch) bool {
		return slices.ContainsFunc(steps, func(s touch) bool { return s.of == gap.of && s.from+offset < gap.to && s.to+offset > gap.from })
	})
}

func (l lineup) eachStep(visit func(at time.Duration, action scenario.Action)) {
	for i, member := range l.members {
		for _, step := range member.Scenario.Steps {
			visit(l.starts[i]+step.At, step.Action)
		}
	}
}
