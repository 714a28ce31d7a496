// Package conformance takes scenarios all the way to a report: it plays them, judges
// them, and gives those that were inconclusive a second try.
package conformance

import (
	"context"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/infra/version"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/runner"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/pkg/oracle"
	"github.com/evictcheck/evictcheck/pkg/scenario"
)

// Options configures a run.
type Options struct {
	// Profile is the name that Waivers started from.
	Profile string
	Waivers oracle.Waivers
	// Slack and StartupTimeout are as in [runner.Options].
	Slack, StartupTimeout time.Duration
	// Command is the command line that reproduces the run.
	Command []string
	// Progress, if set, hears of the run as it goes, one event at a time.
	Progress func(Event)
}

// Event is either a note, or the verdict on a scenario. Done and Total count final verdicts.
type Event struct {
	Note        string
	Scenario    string
	Verdict     oracle.Verdict
	Done, Total int
}

// Run returns the report on the scenarios. If the run is cut short, it returns
// an error, and with it a report if any scenario had been judged by then.
func Run(ctx context.Context, t target.Target, scenarios []scenario.Scenario, options Options) (*report.Report, error) {
	started := time.Now()
	c := checker{options: options, total: len(scenarios), attempt: 1}
	r, err := runner.New(ctx, t, runner.Options{Slack: options.Slack, StartupTimeout: options.StartupTimeout, Progress: c.hear})
	if err != nil {
		return nil, err
	}
	defer r.Close()

	entries, err := c.play(ctx, r, scenarios)
	if err == nil {
		err = c.tryAgain(ctx, r, entries)
	} else if !slices.ContainsFunc(entries, conclusive) {
		return nil, err
	}
	return report.New(report.Run{
		Info: t.Info(), Profile: options.Profile, Waivers: options.Waivers, Command: options.Command,
		Started: started, Took: time.Since(started), ToolVersion: version.String(),
	}, entries), err
}

func conclusive(e report.Entry) bool {
	return e.Judged.Verdict != oracle.Skipped && e.Judged.Verdict != oracle.Inconclusive
}

// checker judges each scenario once, as it ends, and tells of the progress.
type checker struct {
	options     Options
	done, total int
	attempt     int
	// ended has the results of this attempt so far.
	ended map[*runner.Played]oracle.Result
	// reasons are those that have been given for a second try.
	reasons []string
}

func (c *checker) play(ctx context.Context, r *runner.Runner, scenarios []scenario.Scenario) ([]report.Entry, error) {
	c.ended = map[*runner.Played]oracle.Result{}
	played, err := r.Play(ctx, scenarios)
	entries := make([]report.Entry, len(played))
	for i := range played {
		p := &played[i]
		result, ended := c.ended[p]
		if !ended {
			result = c.judge(p)
		}
		entries[i] = report.Entry{Scenario: p.Scenario, Skipped: p.Skipped, Judged: &result}
		if p.Skipped == "" {
			entries[i].History, entries[i].Attempts = &p.History, c.attempt
		}
	}
	return entries, err
}

// tryAgain replaces each inconclusive entry with that of a second try.
func (c *checker) tryAgain(ctx context.Context, r *runner.Runner, entries []report.Entry) error {
	var places []int
	var scenarios []scenario.Scenario
	for i, e := range entries {
		if e.Judged.Verdict == oracle.Inconclusive {
			places, scenarios = append(places, i), append(scenarios, e.Scenario)
		}
	}
	if len(scenarios) == 0 {
		return nil
	}
	c.attempt++
	c.tell(Event{Note: "trying again what was inconclusive"})
	again, err := c.play(ctx, r, scenarios)
	for i, place := range places {
		entries[place] = again[i]
	}
	return err
}

func (c *checker) judge(played *runner.Played) oracle.Result {
	if played.Skipped != "" {
		return oracle.Result{Verdict: oracle.Skipped, Reason: played.Skipped}
	}
	return oracle.Judge(played.History, c.options.Waivers)
}

func (c *checker) hear(event runner.Event) {
	if event.Played == nil {
		c.tell(Event{Note: event.Note})
		return
	}
	name, result := event.Played.Scenario.Name, c.judge(event.Played)
	c.ended[event.Played] = result
	switch {
	case result.Verdict != oracle.Inconclusive || c.attempt > 1:
		c.done++
		c.tell(Event{Scenario: name, Verdict: result.Verdict})
	case !slices.Contains(c.reasons, result.Reason): // one stall spoils a whole wave
		c.reasons = append(c.reasons, result.Reason)
		c.tell(Event{Note: name + " will be tried again: " + result.Reason})
	}
}

func (c *checker) tell(event Event) {
	if c.options.Progress != nil {
		event.Done, event.Total = c.done, c.total
		c.options.Progress(event)
	}
}
