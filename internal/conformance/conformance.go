// Package conformance is the one home of "play, judge, try again". [Run] takes
// scenarios all the way to a report; fuzzers and self-tests use a [Session].
//
// A subject's request rate is known only if the harness started it. Any other is taken to send 20 a second, and is
// gauged before the first wave, and again the first time that waiting requests would explain a failure. The rate is
// never lowered below client-go's default of 5.
package conformance

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evictcheck/evictcheck/internal/infra/version"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/runner"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
)

// Options configures a run.
type Options struct {
	// Profile is the name that Waivers started from.
	Profile string
	Waivers judge.Waivers
	// Slack, StartupTimeout and Stretch are as in runner.Options.
	Slack, StartupTimeout time.Duration
	Stretch               int
	// Command is the command line that reproduces the run.
	Command []string
	// Progress, if set, hears of the run as it goes, one event at a time.
	Progress func(Event)
}

// Event is either a note, or the verdict on a scenario. Done and Total count final verdicts.
type Event struct {
	Note        string
	Scenario    string
	Verdict     judge.Verdict
	Done, Total int
}

// Runner plays and judges scenarios on some kind of target. If the run is cut short, it
// returns an error, and with it a report if any scenario had been judged by then.
type Runner func(ctx context.Context, scenarios []scenario.Scenario, options Options) (*report.Report, error)

// Run is the [Runner] of a target that has been started.
func Run(ctx context.Context, t target.Target, scenarios []scenario.Scenario, options Options) (*report.Report, error) {
	started := time.Now()
	played, err := PlayPart(ctx, t, scenarios, options)
	return reportOn(played, started, options, err)
}

// Part is what came of the scenarios that were played on one target.
type Part struct {
	Info    target.Info
	Entries []report.Entry
}

// PlayPart settles the scenarios. It has an entry for each, unless it could not begin.
func PlayPart(ctx context.Context, t target.Target, scenarios []scenario.Scenario, options Options) (Part, error) {
	session, err := Start(ctx, t, options)
	if err != nil {
		return Part{}, err
	}
	defer session.Close()

	trials := Trials(scenarios...)
	err = session.Settle(ctx, trials)
	part := Part{t.Info(), make([]report.Entry, len(trials))}
	for i, trial := range trials {
		entry := report.Entry{Scenario: trial.Scenario, Skipped: trial.Skipped, Judged: &trial.Result}
		if trial.Skipped == "" {
			entry.History, entry.Attempts = &trial.History, trial.Attempts
		}
		if logger, ok := t.Subject().(target.Logger); ok && trial.Result.Verdict == judge.Fail {
			entry.Log = logOf(logger, trial.Stage)
		}
		part.Entries[i] = entry
	}
	return part, err
}

func reportOn(played Part, started time.Time, options Options, err error) (*report.Report, error) {
	if err != nil && !slices.ContainsFunc(played.Entries, worthReporting) {
		return nil, err
	}
	return report.New(report.Run{
		Info: played.Info, Profile: options.Profile, Waivers: options.Waivers, Command: options.Command, Stretch: options.Stretch,
		Started: started, Took: time.Since(started), ToolVersion: version.String(),
	}, played.Entries), err
}

// logOf starts with the names that the subject knew the scenario by, since others played beside it.
func logOf(subject target.Logger, s runner.Stage) string {
	lines := subject.Log(s.Start, s.End, append([]string{s.Namespace}, s.Nodes...))
	return fmt.Sprintf("(played in the namespace %s, on %s)\n%s", s.Namespace, strings.Join(s.Nodes, ", "), cmp.Or(lines, "(the subject wrote nothing)\n"))
}

func worthReporting(e report.Entry) bool {
	return e.Skipped == "" && e.Judged != nil && (e.Judged.Verdict != judge.Inconclusive || e.Attempts >= maxAttempts)
}
