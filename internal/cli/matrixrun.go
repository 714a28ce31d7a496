package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/report/matrix"
	"github.com/evictcheck/evictcheck/internal/runner"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
	"github.com/evictcheck/evictcheck/internal/text/plain"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// matrixColumn is one run that the matrix is to make.
type matrixColumn struct {
	title string
	run   conformance.Runner
	check conformance.Options
}

// release returns a Kubernetes release's title, and how to run either subject on it.
func (f *matrixFlags) release(ctx context.Context, version string, progress io.Writer) (title string, with func(subject string) conformance.Runner, err error) {
	if f.target == targetSim {
		return launch.SimVersion(), launch.OnSim, nil
	}
	set, missing := assets.Resolve(ctx, assets.Options{Version: version, Progress: progress})
	if missing != nil && (version == "" || ctx.Err() != nil || statusOf(missing) == exitBadInput) {
		return "", nil, missing
	}
	return cmp.Or(set.Version, strings.TrimPrefix(version, "v")), func(subject string) conformance.Runner {
		var options envtest.Options
		if subject == launch.Reference {
			options = launch.WithReference(options)
		}
		return func(ctx context.Context, scenarios []scenario.Scenario, check conformance.Options) (*report.Report, error) {
			if missing != nil {
				return nil, missing
			}
			check.Progress(conformance.Event{Note: "starting Kubernetes " + set.Version + " on loopback", Total: len(scenarios)})
			return launch.OnEnvtest(assets.Options{Version: version}, options)(ctx, scenarios, check)
		}
	}, nil
}

func (f *matrixFlags) play(ctx context.Context, versions []string, streams Streams) (matrix.Matrix, error) {
	waivers, waiversErr := f.waivers.waivers()
	scenarios, scenariosErr := f.selection.load(f.scenarios, streams, f.target == targetSim)
	if err := errors.Join(waiversErr, f.validate(versions), f.timing.validate(), f.settings.validate(), scenariosErr); err != nil {
		return matrix.Matrix{}, err
	}
	if err := makeReportDir(f.dir); err != nil {
		return matrix.Matrix{}, err
	}
	f.settings.applyTo(scenarios)
	streams.tidyOnInterrupt()
	progress := startProgress(streams.Err)
	defer progress.close()

	// Installing comes first: a build beside a run would starve it.
	if len(versions) == 0 {
		versions = []string{""}
	}
	var columns []matrixColumn
	for i, version := range versions {
		title, with, err := f.release(ctx, version, progress)
		if err != nil {
			return matrix.Matrix{}, err
		}
		columns = append(columns, matrixColumn{title, with(launch.Kubernetes),
			conformance.Options{Profile: f.waivers.profile, Waivers: waivers, Command: f.runCommand(title, f.waivers)}})
		if i == len(versions)-1 && !f.noReference {
			command := append(f.runCommand(title, waiverFlags{profile: oracle.ProfileStrict}), "--controller", launch.Reference)
			columns = append(columns, matrixColumn{matrix.Reference, with(launch.Reference), conformance.Options{Profile: oracle.ProfileStrict, Command: command}})
		}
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
			return column.run(ctx, scenarios, column.check)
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
		if problems = append(problems, assets.CheckVersion(version)); f.target == targetSim {
			problems = append(problems, refuseOtherRelease(version))
		}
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
	flag("--target", f.target, targetEnvtest)
	flag("--kubernetes-version", version, "")
	flag("--profile", waivers.profile, oracle.ProfileCore)
	flag("--waive", strings.Join(waivers.waive, ","), "")
	flag("--require", strings.Join(waivers.require, ","), "")
	flag("--focus", f.selection.focus, "")
	flag("--skip", f.selection.skip, "")
	flag("--slack", f.timing.slack.String(), "0s")
	flag("--startup-timeout", f.timing.startupTimeout.String(), runner.DefaultStartupTimeout.String())
	if f.selection.slow {
		command = append(command, "--slow")
	}
	for _, setting := range f.settings.given() {
		flag("--"+setting.Name, setting.Value, "")
	}
	return command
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
		if !m.progress.live && event.Scenario != "" && (event.Done%10 == 0 || event.Done == event.Total || event.Verdict == judge.Fail) {
			fmt.Fprintf(m.progress.out, "%s: [%d/%d] %s %s\n", title, event.Done, event.Total, event.Verdict, plain.Text(event.Scenario))
		}
	})
}

func (m *matrixProgress) forget(column int) { m.progress.update(func() { m.set(column, "") }) }

func (m *matrixProgress) set(column int, state string) {
	m.states[column] = state
	m.progress.counts = strings.Join(m.states, "")
}
