package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/report/matrix"
	"github.com/evictcheck/evictcheck/internal/runner"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
	"github.com/evictcheck/evictcheck/internal/text/plain"
	"github.com/evictcheck/evictcheck/pkg/oracle"
	"github.com/evictcheck/evictcheck/pkg/scenario"
)

// matrixColumn is one run that the matrix is to make.
type matrixColumn struct {
	title string
	// missing says why the target's programs could not be had.
	missing error
	target  envtest.Options
	check   conformance.Options
}

func (f *matrixFlags) play(ctx context.Context, versions []string, streams Streams) (matrix.Matrix, error) {
	waivers, waiversErr := f.waivers.waivers()
	scenarios, scenariosErr := f.selection.load(f.scenarios, streams)
	if err := errors.Join(waiversErr, f.validate(versions), f.timing.validate(), scenariosErr); err != nil {
		return matrix.Matrix{}, err
	}
	if err := makeReportDir(f.dir); err != nil {
		return matrix.Matrix{}, err
	}
	streams.tidyOnInterrupt()
	progress := startProgress(streams.Err)
	defer progress.close()

	// Installing comes first: a build beside a run would starve it.
	if len(versions) == 0 {
		versions = []string{""}
	}
	var columns []matrixColumn
	for _, version := range versions {
		set, err := assets.Resolve(ctx, assets.Options{Version: version, Progress: progress})
		if err != nil && (version == "" || ctx.Err() != nil || statusOf(err) == exitBadInput) {
			return matrix.Matrix{}, err
		} else if err != nil {
			set.Version = strings.TrimPrefix(version, "v")
		}
		columns = append(columns, matrixColumn{
			title: set.Version, missing: err, target: envtest.Options{Assets: set},
			check: conformance.Options{Profile: f.waivers.profile, Waivers: waivers, Command: f.runCommand(set.Version, f.waivers)},
		})
	}
	if last := columns[len(columns)-1]; !f.noReference {
		command := append(f.runCommand(last.title, waiverFlags{profile: oracle.ProfileStrict}), "--controller", launch.Reference)
		columns = append(columns, matrixColumn{
			title: matrix.Reference, missing: last.missing, target: launch.WithReference(last.target),
			check: conformance.Options{Profile: oracle.ProfileStrict, Command: command},
		})
	}

	shown := &matrixProgress{progress: progress, states: make([]string, len(columns))}
	jobs := make([]matrix.Job, len(columns))
	for i, column := range columns {
		if err := clearMatrix(f.dir, column.title); err != nil {
			return matrix.Matrix{}, err
		}
		column.check.Slack, column.check.StartupTimeout = f.timing.slack, f.timing.startupTimeout
		column.check.Progress = func(event conformance.Event) { shown.hear(i, column.title, event) }
		jobs[i] = matrix.Job{Title: column.title, Run: func(ctx context.Context) (*report.Report, error) {
			defer shown.forget(i)
			return column.run(ctx, scenarios)
		}}
	}
	return matrix.Run(ctx, jobs, f.parallel), nil
}

func (f *matrixFlags) validate(versions []string) error {
	var problems []error
	if f.parallel < 1 {
		problems = append(problems, fmt.Errorf("--parallel is %d; it must be at least 1", f.parallel))
	}
	seen := map[string]bool{}
	for _, version := range versions {
		problems = append(problems, assets.CheckVersion(version))
		if version = strings.TrimPrefix(version, "v"); seen[version] {
			problems = append(problems, fmt.Errorf("%s is named twice", version))
		}
		seen[version] = true
	}
	return badInput(errors.Join(problems...))
}

// runCommand is the command that makes one column by itself.
func (f *matrixFlags) runCommand(version string, waivers waiverFlags) []string {
	command := slices.Concat([]string{"evictcheck", "run"}, f.scenarios)
	flag := func(name, value, byDefault string) {
		if value != byDefault {
			command = append(command, name, value)
		}
	}
	flag("--kubernetes-version", version, "")
	flag("--profile", waivers.profile, oracle.ProfileCore)
	flag("--waive", strings.Join(waivers.waive, ","), "")
	flag("--require", strings.Join(waivers.require, ","), "")
	flag("--focus", f.selection.focus, "")
	flag("--skip", f.selection.skip, "")
	flag("--slack", f.timing.slack.String(), "0s")
	flag("--startup-timeout", f.timing.startupTimeout.String(), runner.DefaultStartupTimeout.String())
	return command
}

func (c matrixColumn) run(ctx context.Context, scenarios []scenario.Scenario) (*report.Report, error) {
	if c.missing != nil {
		return nil, c.missing
	}
	c.check.Progress(conformance.Event{Note: "starting Kubernetes " + c.target.Assets.Version + " on loopback", Total: len(scenarios)})
	t, err := envtest.Start(ctx, c.target)
	if err != nil {
		return nil, err
	}
	results, err := conformance.Run(ctx, t, scenarios, c.check)
	return results, errors.Join(err, launch.Close(t))
}

// matrixProgress puts the columns that are running on one line.
type matrixProgress struct {
	progress *progress
	// states is guarded by the progress's lock.
	states []string
}

func (m *matrixProgress) hear(column int, title string, event conformance.Event) {
	if event.Note != "" {
		m.progress.note(title + ": " + event.Note)
	}
	m.progress.update(func() {
		m.set(column, fmt.Sprintf("%s %d/%d; ", title, event.Done, event.Total))
		// A log needs signs of life and the bad news, not a line for every pass.
		if !m.progress.live && event.Scenario != "" && (event.Done%10 == 0 || event.Done == event.Total || event.Verdict == oracle.Fail) {
			fmt.Fprintf(m.progress.out, "%s: [%d/%d] %s %s\n", title, event.Done, event.Total, event.Verdict, plain.Text(event.Scenario))
		}
	})
}

func (m *matrixProgress) forget(column int) { m.progress.update(func() { m.set(column, "") }) }

func (m *matrixProgress) set(column int, state string) {
	m.states[column] = state
	m.progress.counts = strings.Join(m.states, "")
}
