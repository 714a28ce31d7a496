// Package check takes scenarios all the way to a report: it plays them, judges
// them, and gives those that were inconclusive a second try.
package check

import (
	"context"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/runner"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/version"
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
	progress := progress{options: options, total: len(scenarios)}
	r, err := runner.New(ctx, t, runner.Options{Slack: options.Slack, StartupTimeout: options.StartupTimeout, Progress: progress.hear})
	if err != nil {
		return nil, err
	}
	defer r.Close()

	played, err := r.Play(ctx, scenarios)
	entries := make([]report.Entry, len(played))
	judged := false
	var unsure []int
	var again []scenario.Scenario
	for i := range played {
		entries[i] = entryOf(played[i], 1)
		switch verdictOn(&played[i], options.Waivers) {
		case oracle.Inconclusive:
			unsure, again = append(unsure, i), append(again, scenarios[i])
		case oracle.Skipped:
		default:
			judged = true
		}
	}
	if err != nil && !judged {
		return nil, err
	}
	if err == nil && len(again) > 0 {
		progress.lastTry = true
		progress.hear(runner.Event{Note: "trying again what was inconclusive"})
		played, err = r.Play(ctx, again)
		for i, at := range unsure {
			entries[at] = entryOf(played[i], 2)
		}
	}
	return report.New(report.Run{
		Info: t.Info(), Profile: options.Profile, Waivers: options.Waivers, Command: options.Command,
		Started: started, Took: time.Since(started), ToolVersion: version.String(),
	}, entries), err
}

func entryOf(played runner.Played, attempts int) report.Entry {
	if played.Skipped != "" {
		return report.Entry{Scenario: played.Scenario, Skipped: played.Skipped}
	}
	return report.Entry{Scenario: played.Scenario, History: &played.History, Attempts: attempts}
}

func verdictOn(played *runner.Played, waivers oracle.Waivers) oracle.Verdict {
	if played.Skipped != "" {
		return oracle.Skipped
	}
	return oracle.Judge(played.History, waivers).Verdict
}

type progress struct {
	options     Options
	done, total int
	lastTry     bool
	reasons     []string
}

func (p *progress) hear(heard runner.Event) {
	if p.options.Progress == nil {
		return
	}
	event := Event{Note: heard.Note, Total: p.total}
	if heard.Played != nil {
		event.Scenario, event.Verdict = heard.Played.Scenario.Name, verdictOn(heard.Played, p.options.Waivers)
		if event.Verdict == oracle.Inconclusive && !p.lastTry {
			reason := oracle.Judge(heard.Played.History, p.options.Waivers).Reason
			if slices.Contains(p.reasons, reason) {
				return // one stall spoils a whole wave
			}
			p.reasons = append(p.reasons, reason)
			event = Event{Note: event.Scenario + " will be tried again: " + reason, Total: p.total}
		} else {
			p.done++
		}
	}
	event.Done = p.done
	p.options.Progress(event)
}
