// Package hunt looks for counterexamples to a subject. It plays batches of scenarios, and pursues what
// fails: it confirms it, shrinks it, and names it after what is left. Nothing is kept from a batch but
// counts and a few leads, so a hunt can go on for as long as it is asked to.
//
// One loop serves two stages. [Virtual] starts a Go controller afresh for whatever is played, in virtual
// time. [InWaves] plays on a target that stays up, where a wave costs the same however much it holds.
package hunt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/fuzzing/shrink"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/internal/target/sim/kube"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// Options configures a hunt.
type Options struct {
	Seed uint64
	// Duration is how long to go on starting batches of new scenarios. The first is
	// always played, and confirming and shrinking come on top.
	Duration time.Duration
	// BatchSize is how many scenarios to play side by side. The default suits the stage.
	BatchSize int
	Waivers   judge.Waivers
	// Comparisons adds the toleration operators Gt and Lt, and Devices adds device taints.
	Comparisons, Devices bool
	// Slack, StartupTimeout and Stretch are as in [conformance.Options].
	Slack, StartupTimeout time.Duration
	Stretch               int
	// Dir, if set, is where counterexamples are saved, as soon as they are found or get smaller.
	Dir string
	// Progress, if set, hears what the hunt is doing.
	Progress func(note string)
}

// stage is where scenarios are played.
type stage interface {
	// play answers at least one of the requests. If explore is set, it may play new scenarios too, or instead of none.
	play(ctx context.Context, requests []*request, explore bool) (round, error)
	// candidates picks the smaller scenarios to try next, after that many rounds. None ends the shrinking.
	candidates(shrinker *shrink.Shrinker, rounds int, ofFault bool) []scenario.Scenario
	tactics() tactics
}

// tactics are what a stage can afford.
type tactics struct {
	// isolates means that a request gets a start of the subject to itself, and costs little.
	isolates bool
	// replays is how often a failure is given the chance to show again.
	replays int
	// attempts is how many failing scenarios are shrunk, for each requirement, in the hope of one with margins for real time.
	attempts int
}

// round is what came of new scenarios. Both fields are empty once there are no more.
type round struct {
	trials []*conformance.Trial
	// fault is a crash, a hang, a leak or an unsupported request, which one of the suspects brought about.
	fault    error
	suspects []scenario.Scenario
}

// lead is a scenario that broke a requirement, among those that were played with it.
type lead struct {
	*conformance.Trial
	company []*conformance.Trial
}

// trail is what is known of one requirement's failures.
type trail struct {
	leads     []lead
	attempts  int
	sightings int
	// rounds counts those in which it failed. A race may never replay, and yet show again and again.
	rounds int
}

type hunt struct {
	Options
	stage    stage
	result   Result
	trails   map[oracle.Requirement]*trail
	pursuits []*pursuit
	// cases has the counterexample of each pursuit, over or not.
	cases   []*Counterexample
	faulted bool
}

// run is the search loop. It ends when the stage has nothing new, or the subject has had a fault, and all is shrunk.
func (h *hunt) run(ctx context.Context, on stage) error {
	h.stage = on
	defer h.stopPursuits()
	isolates := on.tactics().isolates
	for {
		h.followLeads(isolates)
		var requests []*request
		for _, p := range h.pursuits {
			requests = append(requests, p.request)
		}
		fresh, err := on.play(ctx, requests, !h.faulted)
		if err == nil && len(requests) == 0 && fresh.trials == nil && fresh.fault == nil {
			return nil
		}
		open := len(h.pursuits)
		h.pursuits = slices.DeleteFunc(h.pursuits, func(p *pursuit) bool { return p.request.answered && !p.resume() })
		settled := len(h.pursuits) < open
		h.review(fresh)
		// What has been seen is saved before it is shrunk, if that will take long or there is no time for it.
		urgent := !isolates || err != nil
		if urgent {
			h.followLeads(false)
		}
		if err != nil {
			h.stopPursuits()
		}
		if settled || urgent {
			err = errors.Join(err, h.save())
		}
		if err != nil {
			return err
		}
	}
}

func (h *hunt) stopPursuits() {
	for _, p := range h.pursuits {
		p.stop()
	}
	h.pursuits = nil
}

func (h *hunt) review(r round) {
	seen := map[oracle.Requirement]bool{}
	for _, trial := range r.trials {
		if trial.Skipped != "" {
			h.tell("%s was skipped: %s", trial.Scenario.Name, trial.Skipped)
		}
		h.result.Add(trial.Result)
		for _, requirement := range broken(trial.Result) {
			t := h.trail(requirement)
			if t.sightings++; !seen[requirement] {
				t.rounds++
			}
			seen[requirement], t.leads = true, append(t.leads, lead{trial, r.trials})
		}
	}
	if r.fault != nil {
		h.faulted = true
		h.start("", func(p *pursuit) { p.explainFault(r.suspects, r.fault) })
	}
}

func (h *hunt) trail(requirement oracle.Requirement) *trail {
	if h.trails == nil {
		h.trails = map[oracle.Requirement]*trail{}
	}
	if h.trails[requirement] == nil {
		h.trails[requirement] = &trail{}
	}
	return h.trails[requirement]
}

// followLeads starts a pursuit for each requirement that lacks a good counterexample. Where playing
// costs little they go one by one, so that each can pass over what the earlier ones have explained.
func (h *hunt) followLeads(oneByOne bool) {
	tactics := h.stage.tactics()
	for _, requirement := range oracle.Requirements() {
		t := h.trails[requirement]
		if t == nil || len(t.leads) == 0 || oneByOne && len(h.pursuits) > 0 {
			continue
		}
		if slices.ContainsFunc(h.pursuits, func(p *pursuit) bool { return p.pursued == requirement }) {
			t.leads = t.leads[:min(len(t.leads), tactics.attempts)]
			continue
		}
		if best := h.best(requirement); best != nil && best.Wide || t.attempts >= tactics.attempts {
			t.leads = nil
			continue
		}
		known := h.knownBesides(requirement)
		t.leads = slices.DeleteFunc(t.leads, func(l lead) bool { return shrink.OutcomeOf(l.History, known) == shrink.Lost })
		// A finding that takes one waiver makes a cleaner start than a shorter scenario does.
		slices.SortStableFunc(t.leads, func(a, b lead) int {
			needed := func(l lead) int { return len(findingsUnder(l.Result, requirement)[0].Requirements) }
			// Other controllers make a scenario dear to shrink, and harder to read.
			parts := func(l lead) kube.Parts { return sim.PartsFor([]scenario.Scenario{l.Scenario}, true) }
			return cmp.Or(needed(a)-needed(b), cmp.Compare(parts(a), parts(b)), len(a.Scenario.Steps)-len(b.Scenario.Steps))
		})
		if len(t.leads) > 0 {
			first := t.leads[0]
			t.leads, t.attempts = t.leads[1:], t.attempts+1
			h.start(requirement, func(p *pursuit) { p.explainFinding(first, known) })
		}
	}
}

// knownBesides also waives the other extended requirements that have their counterexample. What those
// explain is nothing new, and a second fault must not shrink to the first, which is often the simpler.
func (h *hunt) knownBesides(pursued oracle.Requirement) judge.Waivers {
	waived := h.Waivers.List()
	for _, c := range h.cases {
		if c.Requirement != pursued && c.Requirement.Extended() && c.Wide {
			waived = append(waived, c.Requirement)
		}
	}
	known, _ := judge.NewWaivers(oracle.ProfileStrict, waived, nil) // They are all requirements.
	return known
}

// broken lists the requirements in force that a result shows to be broken.
func broken(result judge.Result) []oracle.Requirement {
	if result.Verdict != judge.Fail {
		return nil
	}
	var names []oracle.Requirement
	for _, f := range result.Findings {
		if !f.Waived && !slices.Contains(names, f.Requirement) {
			names = append(names, f.Requirement)
		}
	}
	return names
}

func (h *hunt) tell(format string, args ...any) {
	if h.Progress != nil {
		h.Progress(fmt.Sprintf(format, args...))
	}
}
