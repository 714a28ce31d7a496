package cli

import (
	"context"
	"errors"
	"io"
	"runtime"

	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/fuzzing/hunt"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
	"github.com/evictcheck/evictcheck/internal/target/kind"
	"github.com/evictcheck/evictcheck/internal/target/sim"
)

// hunter starts a target, tells progress how that is going, and hunts on it.
type hunter func(ctx context.Context, progress io.Writer, options hunt.Options) (hunt.Result, error)

// hunter checks the chosen target's flags without starting or fetching anything.
func (f *fuzzFlags) hunter() (hunter, error) {
	flags := &f.target.envtest
	shared, err := flags.options()
	switch f.target.chosen() {
	case targetSim:
		return func(ctx context.Context, _ io.Writer, o hunt.Options) (hunt.Result, error) {
			bubble.QuietKlog()
			v := hunt.Virtual{Options: o, Bubbles: runtime.GOMAXPROCS(0)}
			v.Controller, v.Cluster = launch.SimSubject(flags.controller, o.Devices, scenario.Stock().Stretched(o.Stretch))
			// As under run, which replays what is found, the writes of one instant do not race the subject.
			v.Cluster.Adjust = func(cluster *sim.Options) { cluster.Settle = true }
			return v.Run(ctx)
		}, err
	case targetKind:
		options, kindErr := f.target.kind.options(shared, flags.version)
		return inWaves(func(ctx context.Context, progress io.Writer) (target.Target, error) {
			options.LogDir, options.Progress = f.out, progress
			return kind.Start(ctx, options)
		}), errors.Join(err, kindErr)
	}
	return inWaves(func(ctx context.Context, progress io.Writer) (target.Target, error) {
		return launch.Envtest(ctx, flags.binaries(progress), f.tune(shared))
	}), err
}

// tune gives a wave's hundreds of nodes the stock grace period, since quicker heartbeats would take the whole machine.
func (f *fuzzFlags) tune(options envtest.Options) envtest.Options {
	options.NodeGracePeriod, options.RequestRate = scenario.Stock().GracePeriod, f.qps
	if f.qps == 0 && options.Subject.Command == "" {
		options.RequestRate = fuzzRate
	}
	if options.Subject.Name == launch.Reference {
		return launch.WithReference(options) // It is told the grace period.
	}
	return options
}

func inWaves(start func(context.Context, io.Writer) (target.Target, error)) hunter {
	return func(ctx context.Context, progress io.Writer, o hunt.Options) (result hunt.Result, err error) {
		t, err := start(ctx, progress)
		if err != nil {
			return result, err
		}
		if reason := t.Unsupported(scenario.SetTaintRule{}); o.Devices && reason != "" {
			err = badInput(errors.New("--devices: " + reason))
		} else {
			result, err = hunt.InWaves(ctx, t, o)
		}
		status, _ := result.Status()
		return result, errors.Join(err, launch.CloseAfter(ctx, t, status != report.ExitOK))
	}
}
