package shrink

import (
	"math/rand/v2"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// Leap is [Shrinker.Next] for real time, where a wave costs the same however
// many scenarios it holds and there can be few waves. It returns up to limit
// scenarios that are many edits away, reached by descending without playing
// anything for as long as the oracle forecasts that the requirement is still
// tested. The forecast can be wrong, so some are taken from along the way, and
// some are a single edit away. The smallest come first.
func (sh *Shrinker) Leap(limit int) []scenario.Scenario {
	sh.offered = nil
	start := measure(sh.best.draft)
	sh.best.exercises = sh.prepare(start) && start.exercises

	const descents = 8
	if start.bulky() {
		return sh.Next(limit)
	}
	random := rand.New(rand.NewPCG(uint64(len(sh.tried)), 0))
	var ends, along []*candidate
	for range descents {
		path := sh.descend(start, random)
		along = append(along, path...)
		ends = append(ends, sh.usable(path[len(path)-1].retimings(60), start, 4)...)
		ends = append(ends, path[len(path)-1])
	}
	sortBySize(ends)
	random.Shuffle(len(along), func(i, j int) { along[i], along[j] = along[j], along[i] })

	fill := func(candidates []*candidate, upTo int) {
		for _, c := range candidates {
			if len(sh.offered) < upTo && sh.improves(c) {
				sh.offer(c)
			}
		}
	}
	fill(sh.usable(start.renamed(), start, 1), limit)
	fill(ends, limit/3)
	fill(along, 2*limit/3)
	nearby := sh.usable(edits(start.draft), start, 4*limit)
	sortBySize(nearby)
	fill(nearby, limit)
	fill(along, limit)
	sortBySize(sh.offered)
	return sh.offers()
}

// descend applies random edits until none is left that looks safe, and returns every stop, from first to last.
func (sh *Shrinker) descend(from *candidate, random *rand.Rand) []*candidate {
	path := []*candidate{from}
	// Numbers come last: most of them go with the steps that hold them.
	for _, edit := range []func(draft) []draft{draft.fewerSteps, draft.plainerParts, draft.fewerSteps, draft.plainerParts, draft.plainerNumbers} {
		for {
			at := path[len(path)-1]
			drafts := edit(at.draft)
			random.Shuffle(len(drafts), func(i, j int) { drafts[i], drafts[j] = drafts[j], drafts[i] })
			next := sh.usable(drafts, at, 1)
			if len(next) == 0 {
				break
			}
			path = append(path, next[0])
		}
	}
	return path
}

// usable returns the first limit drafts that are valid, promising, smaller than
// from, and no more of a race.
func (sh *Shrinker) usable(drafts []draft, from *candidate, limit int) []*candidate {
	var found []*candidate
	for _, d := range drafts {
		c := measure(d)
		if c.size.less(from.size) && (from.size.narrow || !c.size.narrow) && sh.prepare(c) && sh.promising(c) {
			if found = append(found, c); len(found) == limit {
				break
			}
		}
	}
	return found
}
