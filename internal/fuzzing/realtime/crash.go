package realtime

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/fuzzing/shrink"
	"github.com/evictcheck/evictcheck/internal/runner"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// A crash spoils a whole wave, so its candidates are searched by halves, and are few.
const crashCandidates, crashRounds = 16, 6

// harmless is a scenario that gives a subject nothing to do.
var harmless = scenario.Scenario{
	Name:  "harmless",
	Steps: []scenario.Step{{Action: scenario.CreatePod{Name: "web", Node: scenario.DefaultNode}}},
	Until: 2 * time.Second,
}

// investigate finds and shrinks the scenario that crashed the subject, and leaves the subject running.
func (h *hunt) investigate(ctx context.Context, suspects []*conformance.Trial, crash *runner.CrashError) error {
	h.tell("the subject crashed; looking for the scenario that did it")
	if err := h.revive(ctx); err != nil {
		return err
	}
	if again, err := h.crashes(ctx, []scenario.Scenario{harmless}); err != nil {
		return err
	} else if again != nil {
		return fmt.Errorf("the subject does not stay up, whatever is played: %w", again)
	}

	c := &openCase{closed: true, rounds: 1, Counterexample: Counterexample{
		Cause: Cause{Symptom: Crash}, Sightings: 1, Runs: 1, Failures: 1, Message: crash.Error(),
	}}
	h.cases = append(h.cases, c)
	for _, trial := range suspects {
		c.Together = append(c.Together, trial.Scenario)
	}
	slices.SortStableFunc(c.Together, func(a, b scenario.Scenario) int { return len(a.Steps) - len(b.Steps) })
	for i := range c.Together {
		// Candidates share their original's name, and a file may hold a name only once.
		if slices.ContainsFunc(c.Together[:i], func(s scenario.Scenario) bool { return s.Name == c.Together[i].Name }) {
			c.Together[i].Name += fmt.Sprint("-", i)
		}
	}
	err := h.pinDown(ctx, &c.Counterexample)
	return errors.Join(err, h.save(&c.Counterexample))
}

// pinDown narrows c.Together to one scenario, if one is enough, and shrinks it.
func (h *hunt) pinDown(ctx context.Context, c *Counterexample) error {
	guilty, crash, err := h.narrow(ctx, c.Together)
	if err != nil || crash == nil {
		return err
	}
	c.Confirmed, c.Message, c.Together = true, crash.Error(), guilty
	if len(guilty) > 1 {
		return nil
	}
	c.Scenario, c.Origin, c.Together = guilty[0], guilty[0].Name, nil

	for range crashRounds {
		if err := h.save(c); err != nil {
			return err
		}
		candidates := shrink.NewShrinker(c.Scenario, "").Leap(crashCandidates)
		if guilty, crash, err = h.narrow(ctx, candidates); err != nil {
			return err
		} else if len(guilty) != 1 {
			break
		}
		c.Scenario, c.Message = guilty[0], crash.Error()
	}
	if crash, err = h.crashes(ctx, []scenario.Scenario{c.Scenario}); err == nil {
		c.Runs++
	}
	if crash != nil {
		c.Failures++
	}
	return err
}

// narrow halves the suspects, trying the earlier half first. It returns the
// fewest that it saw crash the subject, or none if it saw no crash.
func (h *hunt) narrow(ctx context.Context, suspects []scenario.Scenario) (guilty []scenario.Scenario, crash *runner.CrashError, err error) {
	try := func(scenarios []scenario.Scenario) bool {
		var seen *runner.CrashError
		if err == nil && len(scenarios) > 0 {
			if seen, err = h.crashes(ctx, scenarios); seen != nil {
				guilty, crash = scenarios, seen
			}
		}
		return seen != nil
	}
	if !try(suspects) {
		return nil, nil, err
	}
	rest := suspects
	for len(rest) > 1 {
		if half := len(rest) / 2; try(rest[:half]) {
			rest = rest[:half]
		} else {
			rest = rest[half:]
		}
	}
	// The last may be all that is left rather than guilty: the crash may take several scenarios at once.
	if len(guilty) > 1 {
		try(rest)
	}
	return guilty, crash, err
}

// crashes plays scenarios for no other reason than to see whether the subject survives.
func (h *hunt) crashes(ctx context.Context, scenarios []scenario.Scenario) (*runner.CrashError, error) {
	h.tell("trying %d of the scenarios for a crash", len(scenarios))
	err := h.session.Play(ctx, conformance.Trials(scenarios...))
	if broken := h.target.Err(); broken != nil {
		return nil, broken
	}
	if crash, ok := errors.AsType[*runner.CrashError](err); ok {
		return crash, h.revive(ctx)
	}
	return nil, err
}

func (h *hunt) revive(ctx context.Context) error {
	// A scenario's own restart may have brought it back already.
	subject := h.target.Subject()
	if err := subject.Stop(ctx); err != nil {
		return fmt.Errorf("stopping the subject after a crash: %w", err)
	}
	for len(subject.Crashed()) > 0 {
		<-subject.Crashed()
	}
	if err := subject.Start(ctx); err != nil {
		return fmt.Errorf("starting the subject after a crash: %w", err)
	}
	return nil
}
