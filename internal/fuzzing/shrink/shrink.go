// Package shrink makes a scenario that fails as small and plain as it can. A
// [Shrinker] offers smaller scenarios many at a time, so that one wave can try them all.
package shrink

import (
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// Outcome is what became of a finding in a smaller scenario.
type Outcome int

const (
	// Lost means that it did not show.
	Lost Outcome = iota
	// Narrow means that it showed, but [judge.MaxSlack] would have excused it.
	Narrow
	// Wide means that it showed by more than that.
	Wide
)

// OutcomeOf looks in a history for any finding that the waivers do not allow. Its name may change as a
// scenario shrinks: a waiver that happens to fit a large scenario is not the cause, and does not fit the small one.
func OutcomeOf(h judge.History, waivers judge.Waivers) Outcome {
	return OutcomeWhere(h, waivers, func(judge.Finding) bool { return true })
}

// OutcomeWhere is [OutcomeOf] for a search that wants one known fault.
func OutcomeWhere(h judge.History, waivers judge.Waivers, wanted func(judge.Finding) bool) Outcome {
	shows := func() bool {
		return slices.ContainsFunc(judge.Judge(h, waivers).Findings, func(f judge.Finding) bool { return !f.Waived && wanted(f) })
	}
	if !shows() {
		return Lost
	}
	if h.Conditions.Slack = max(h.Conditions.Slack, judge.MaxSlack); !shows() {
		return Narrow
	}
	return Wide
}

// Shrink returns the smallest scenario that it can find in which a finding still
// shows, and whether its margins are wide enough for real time. try plays valid
// scenarios and returns an outcome for each, or nil to end the search.
func Shrink(s scenario.Scenario, requirement oracle.Requirement, try func([]scenario.Scenario) []Outcome) (scenario.Scenario, bool) {
	// Candidates come smallest first, so after a hit the rest of a batch is wasted.
	const batchSize = 8
	shrinker := NewShrinker(s, requirement)
	for batch := shrinker.Next(batchSize); len(batch) > 0; batch = shrinker.Next(batchSize) {
		outcomes := try(batch)
		if outcomes == nil {
			break
		}
		shrinker.Report(outcomes)
	}
	return shrinker.Best()
}

// Shrinker searches for the smallest scenario that keeps a finding: the fewest
// steps, then the fewest parts, then the plainest names and numbers. Call
// [Shrinker.Next] or [Shrinker.Leap], play what it returns, and pass the
// outcomes to [Shrinker.Report].
type Shrinker struct {
	original    scenario.Scenario
	requirement oracle.Requirement
	// horizon keeps candidates from running much longer than the original.
	horizon time.Duration

	// best is where the search stands, and bestWide the best so far that is fit for real time.
	best, bestWide *candidate
	// onlyWide is set once the search has ended at a race, and has gone back to bestWide.
	onlyWide bool

	stage   int
	queue   []*candidate
	offered []*candidate
	tried   map[string]bool
}

// NewShrinker starts from a scenario that has a finding under requirement. For
// a failure that names none, such as a crash, requirement is empty.
func NewShrinker(s scenario.Scenario, requirement oracle.Requirement) *Shrinker {
	sh := &Shrinker{original: s, requirement: requirement, tried: map[string]bool{}}
	sh.horizon = max(s.Until-generate.Coda, generate.RealHorizon+generate.Margin)
	natural := generate.Length(s.Steps, sh.horizon, 0)
	sh.best = measure(draft{steps: s.Steps, tail: max(s.Until-natural, 0), settings: s.Settings})
	sh.best.scenario = s
	sh.best.size.narrow = true // until it has been seen to be otherwise
	return sh
}

// Best returns the smallest scenario so far, and whether its margins are wide
// enough for real time. One that is has precedence over a smaller one that is not.
func (sh *Shrinker) Best() (scenario.Scenario, bool) {
	if sh.bestWide != nil {
		return sh.bestWide.scenario, true
	}
	return sh.best.scenario, false
}

// Next returns up to limit untried scenarios, each one edit smaller than the
// best, smallest first. When it returns none, the search is over.
func (sh *Shrinker) Next(limit int) []scenario.Scenario {
	sh.offered = nil
	for len(sh.offered) < limit && sh.refill() {
		c := sh.queue[0]
		sh.queue = sh.queue[1:]
		// The later stages are large, so they lean on the oracle's forecast.
		if sh.prepare(c) && (sh.stage == 1 || sh.promising(c)) {
			sh.offer(c)
		}
	}
	return sh.offers()
}

// refill reports whether there is a candidate in the queue, after trying to make it so.
func (sh *Shrinker) refill() bool {
	for len(sh.queue) == 0 {
		switch {
		case sh.stage < len(stages) && (sh.stage == 0 || !sh.best.bulky()):
			sh.queue = sh.smaller(stages[sh.stage](sh.best.draft))
			sh.stage++
		case len(sh.offered) == 0 && sh.bestWide != nil && sh.bestWide != sh.best:
			sh.best, sh.stage, sh.onlyWide = sh.bestWide, 0, true
		default:
			return false
		}
	}
	return true
}

// Report takes an outcome for each scenario last returned, and reports whether one was an improvement.
func (sh *Shrinker) Report(outcomes []Outcome) bool {
	improved := false
	for i, c := range sh.offered {
		if outcomes[i] == Lost {
			continue
		}
		c.size.narrow = c.size.narrow || outcomes[i] == Narrow
		if !c.size.narrow && (sh.bestWide == nil || c.size.less(sh.bestWide.size)) {
			sh.bestWide = c
		}
		if sh.improves(c) {
			sh.best, sh.stage, sh.queue, improved = c, 0, nil, true
		}
	}
	sh.offered = nil
	return improved
}

func (sh *Shrinker) improves(c *candidate) bool {
	return c.size.less(sh.best.size) && (!sh.onlyWide || !c.size.narrow)
}

// smaller returns the drafts that would be an improvement, smallest first.
func (sh *Shrinker) smaller(drafts []draft) []*candidate {
	var candidates []*candidate
	for _, d := range drafts {
		if c := measure(d); len(d.steps) > 0 && sh.improves(c) {
			candidates = append(candidates, c)
		}
	}
	sortBySize(candidates)
	return candidates
}

// prepare makes c's scenario, and reports whether it is valid and can be judged.
func (sh *Shrinker) prepare(c *candidate) bool {
	c.scenario = scenario.Scenario{
		Name:        sh.original.Name,
		Description: sh.original.Description,
		Settings:    c.settings,
		Steps:       c.steps,
		Until:       generate.Length(c.steps, sh.horizon, c.tail),
	}
	if len(c.steps) == 0 || c.scenario.Validate() != nil {
		return false
	}
	settled := generate.Settle(&c.scenario, c.scenario.Until+sh.horizon)
	c.exercises = slices.Contains(judge.Plan(c.scenario, judge.MaxSlack).Exercised, sh.requirement)
	return settled
}

// promising reports whether c tests the requirement, if the best is known to.
func (sh *Shrinker) promising(c *candidate) bool { return c.exercises || !sh.best.exercises }

func (sh *Shrinker) offer(c *candidate) {
	if key := c.key(); !sh.tried[key] {
		sh.tried[key] = true
		sh.offered = append(sh.offered, c)
	}
}

func (sh *Shrinker) offers() []scenario.Scenario {
	scenarios := make([]scenario.Scenario, len(sh.offered))
	for i, c := range sh.offered {
		scenarios[i] = c.scenario
	}
	return scenarios
}

// stages make ever more costly candidates. A stage is reached only when all before it have failed.
var stages = []func(draft) []draft{
	edits,
	func(d draft) []draft { return d.retimings(300) },
	func(d draft) []draft {
		// Often a step or a part is needed only because of the numbers, or the order, around it.
		var drafts []draft
		before := measure(d).size
		for _, simpler := range slices.Concat(d.withoutOneStep(), d.folded(), d.plainerParts()) {
			s := measure(simpler).size
			if s.steps < before.steps || s.parts < before.parts || s.oddities < before.oddities || before.narrow && s.parts == before.parts {
				drafts = append(drafts, simpler.retimings(30)...)
				for _, reordered := range simpler.reordered() {
					drafts = append(drafts, reordered.retimings(3)...)
				}
			}
		}
		return drafts
	},
}

// edits returns d itself, which may not have been tried yet, and all that is one edit away.
func edits(d draft) []draft {
	if d.bulky() {
		return append(d.inBulk(), d)
	}
	return slices.Concat([]draft{d}, d.inBulk(), d.fewerSteps(), d.plainerParts(), d.retimings(4), d.plainerNumbers())
}
