// Package conformance is the one home of "play, judge, try again". [Run] takes
// scenarios all the way to a report; fuzzers and self-tests use a [Session].
package conformance

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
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
	Verdict     oracle.Verdict
	Done, Total int
}

// Run returns the report on the scenarios. If the run is cut short, it returns
// an error, and with it a report if any scenario had been judged by then.
func Run(ctx context.Context, t target.Target, scenarios []scenario.Scenario, options Options) (*report.Report, error) {
	started := time.Now()
	session, err := Start(ctx, t, options)
	if err != nil {
		return nil, err
	}
	defer session.Close()

	trials := Trials(scenarios...)
	if err = session.Settle(ctx, trials); err != nil && !slices.ContainsFunc(trials, worthReporting) {
		return nil, err
	}
	entries := make([]report.Entry, len(trials))
	for i, trial := range trials {
		entries[i] = report.Entry{Scenario: trial.Scenario, Skipped: trial.Skipped, Judged: &trial.Result}
		if trial.Skipped == "" {
			entries[i].History, entries[i].Attempts = &trial.History, trial.Attempts
		}
		if logger, ok := t.Subject().(target.Logger); ok && trial.Result.Verdict == oracle.Fail {
			entries[i].Log = logOf(logger, trial.Stage)
		}
	}
	return report.New(report.Run{
		Info: t.Info(), Profile: options.Profile, Waivers: options.Waivers, Command: options.Command, Stretch: options.Stretch,
		Started: started, Took: time.Since(started), ToolVersion: version.String(),
	}, entries), err
}

// logOf starts with the names that the subject knew the scenario by, since others played beside it.
func logOf(subject target.Logger, s runner.Stage) string {
	lines := subject.Log(s.Start, s.End, append([]string{s.Namespace}, s.Nodes...))
	return fmt.Sprintf("(played in the namespace %s, on %s)\n%s", s.Namespace, strings.Join(s.Nodes, ", "), cmp.Or(lines, "(the subject wrote nothing)\n"))
}

func worthReporting(t *Trial) bool { return t.Skipped == "" && t.Settled() }
