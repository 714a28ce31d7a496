package realtime

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/fuzzing/shrink"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

const (
	// shrinkRounds bounds the waves in which one cause has candidates.
	shrinkRounds = 3
	// A cause gets its share of a wave, within these bounds.
	fewestCandidates, mostCandidates = 12, 90
)

// openCase is the work on one cause. In each round its best scenario is played
// again, beside smaller candidates, and the smallest that fails gives the cause. It closes when none of them does better.
type openCase struct {
	Counterexample
	// waiversNeeded is how many requirements its finding names.
	waiversNeeded int
	shrinker      *shrink.Shrinker
	rounds        int
	closed        bool
}

// sighted notes a generated scenario that fails with the case's cause.
func (c *openCase) sighted(s scenario.Scenario, f judge.Finding) {
	c.Sightings++
	// A finding that takes one waiver makes a cleaner start than a shorter scenario does.
	cleaner := cmp.Or(len(f.Requirements)-c.waiversNeeded, len(s.Steps)-len(c.Scenario.Steps)) < 0
	replace := c.Sightings == 1 || c.rounds == 0 && cleaner || c.closed && !c.Confirmed
	// A race may never replay, and yet show in wave after wave.
	c.Confirmed = c.Confirmed || c.rounds > 0
	if replace {
		c.Origin, c.waiversNeeded = s.Name, len(f.Requirements)
		c.adopt(s, f)
		c.shrinker, c.rounds, c.closed = shrink.NewShrinker(s, c.Requirement), 0, false
	}
}

func (c *openCase) adopt(s scenario.Scenario, f judge.Finding) {
	c.Scenario, c.Message, c.Runs, c.Failures = s, report.Sentence(f), 1, 1
}

// trials returns the best scenario, followed by about share candidates.
func (c *openCase) trials(share int) []scenario.Scenario {
	trials := []scenario.Scenario{c.Scenario}
	if c.rounds < shrinkRounds {
		trials = append(trials, c.shrinker.Leap(min(max(share-1, fewestCandidates), mostCandidates))...)
	}
	return trials
}

// learn takes what became of the scenarios that trials returned.
func (c *openCase) learn(played []*conformance.Trial, waivers judge.Waivers) {
	c.rounds++
	outcomes := make([]shrink.Outcome, len(played))
	for i, p := range played {
		outcomes[i] = shrink.OutcomeOf(p.History, waivers)
	}
	c.Confirmed = c.Confirmed || slices.Max(outcomes) != shrink.Lost
	unsure := played[0].Result.Verdict == judge.Inconclusive
	if !unsure {
		c.Runs++
	}
	if outcomes[0] != shrink.Lost {
		c.Failures++
	}

	improved := len(played) > 1 && c.shrinker.Report(outcomes[1:])
	c.closed = !improved && (!unsure || c.rounds > shrinkRounds)
	best, _ := c.shrinker.Best()
	for i, p := range played {
		if i > 0 && outcomes[i] != shrink.Lost && reflect.DeepEqual(p.Scenario, best) {
			f := p.Result.Findings[slices.IndexFunc(p.Result.Findings, func(f judge.Finding) bool { return !f.Waived })]
			c.adopt(best, f)
			c.Cause = causeOf(p.Result, f)
		}
	}
}

// absorb takes over a case that has shrunk to the same cause, and keeps the smaller work of the two.
func (c *openCase) absorb(other *openCase) {
	if len(other.Scenario.Steps) < len(c.Scenario.Steps) {
		*c, *other = *other, *c
	}
	c.Sightings, c.Confirmed = c.Sightings+other.Sightings, c.Confirmed || other.Confirmed
}
