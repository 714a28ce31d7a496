package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/fuzzing/hunt"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/text/plain"
	"github.com/evictcheck/evictcheck/internal/text/redact"
)

const (
	// fuzzRate is the limit given to a subject that the harness configures, so that it does not set the pace.
	fuzzRate = 1000
	// realDuration and virtualDuration are the defaults of --duration.
	realDuration, virtualDuration = 2 * time.Minute, 30 * time.Second
)

var comparisonsGate = regexp.MustCompile(`(^|,)\s*TaintTolerationComparisonOperators\s*=\s*(?i:true|t|1)\s*(,|$)`)

type fuzzFlags struct {
	command *cobra.Command

	seed     uint64
	duration time.Duration
	out      string
	wave     int
	qps      float64
	devices  bool
	output   string

	waivers waiverFlags
	target  targetFlags
	timing  timingFlags
}

func newFuzzCommand(streams Streams) *cobra.Command {
	var f fuzzFlags
	command := &cobra.Command{
		Use:   "fuzz",
		Short: "Play generated scenarios, and shrink each failure to a file",
		Long: `Fuzz plays waves of generated scenarios against a subject: in virtual time on sim,
or in real time on envtest or kind. It groups what fails by cause, confirms each
cause in a second run, shrinks it, and saves it as a scenario that 'evictcheck run'
replays. If the subject crashes, it finds the scenario that did it.`,
		Example: `  evictcheck fuzz --target sim --profile strict
  evictcheck fuzz --controller-cmd ./my-controller --duration 10m --out findings
  evictcheck fuzz --target kind --controller reference --stretch 2`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return f.run(command.Context(), streams) },
	}
	f.add(command)
	return command
}

func (f *fuzzFlags) add(command *cobra.Command) {
	f.command = command
	flags := command.Flags()
	flags.SortFlags = false
	flags.Uint64Var(&f.seed, "seed", 0, "take `N` as the random seed (default: random, and printed)")
	flags.DurationVar(&f.duration, "duration", 0,
		fmt.Sprintf("how long to go on starting waves; the last wave and shrinking come on top (default %s; on sim %s)", realDuration, virtualDuration))
	flags.StringVar(&f.out, "out", "evictcheck-findings", "save counterexamples in `DIR`")
	f.waivers.add(command)
	f.target.addOwn(command, "where to run: envtest, sim or kind")
	flags.Float64Var(&f.qps, "subject-qps", 0,
		fmt.Sprintf("envtest: the subject may send `N` requests a second (default %d; for --controller-cmd 20, its likely limit)", fuzzRate))
	flags.IntVar(&f.wave, "wave", 0, fmt.Sprintf("play `N` scenarios side by side (default: %d on sim; elsewhere up to %d, by the target and the subject's rate)", hunt.BatchSize, hunt.MaxWaveSize))
	flags.BoolVar(&f.devices, "devices", false, "also generate device taints, for a subject that evicts for them")
	f.timing.add(command)
	addOutputFlag(command, &f.output)

	// These are here to be refused with a reason.
	for _, name := range []string{"kubeconfig", "context"} {
		flags.String(name, "", "")
		flags.Lookup(name).Hidden = true
	}
}

func (f *fuzzFlags) validate() error {
	var problems []error
	refuse := func(bad bool, format string, args ...any) {
		if bad {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	flags := f.command.Flags()
	if f.target.chosen() == targetCluster || namesACluster(f.command) {
		return badInput(errors.New("fuzz runs only on a control plane of its own, because it makes hundreds of nodes and restarts the subject; " +
			"to try what it finds elsewhere, pass the saved files to 'evictcheck run'"))
	}
	refuse(flags.Changed("subject-qps") && f.target.chosen() != targetEnvtest, "--subject-qps needs --target envtest")
	refuse(f.devices && f.target.chosen() == targetKind, "--devices needs --target sim or envtest: a real kubelet starts no pod whose devices have no driver")
	refuse(f.duration < 0, "--duration is %s; it cannot be negative", f.duration)
	refuse(flags.Changed("wave") && (f.wave < 1 || f.wave > hunt.MaxWaveSize), "--wave is %d; it must be from 1 to %d", f.wave, hunt.MaxWaveSize)
	refuse(flags.Changed("subject-qps") && (math.IsNaN(f.qps) || f.qps < 1 || f.qps > 1e6), "--subject-qps is %g; it must be from 1 to 1000000", f.qps)
	if err := hunt.CheckDir(f.out); err != nil {
		problems = append(problems, fmt.Errorf("--out: %w", err))
	}
	return errors.Join(badInput(errors.Join(problems...)), f.target.refuseOthers())
}

func (f *fuzzFlags) run(ctx context.Context, streams Streams) error {
	waivers, waiversErr := f.waivers.waivers()
	huntOn, targetErr := f.hunter()
	if err := errors.Join(f.validate(), waiversErr, targetErr, f.timing.validate()); err != nil {
		return err
	}
	if !f.command.Flags().Changed("seed") {
		f.seed = uint64(rand.Uint32())
	}
	if !f.command.Flags().Changed("duration") {
		if f.duration = realDuration; f.target.chosen() == targetSim {
			f.duration = virtualDuration
		}
	}

	streams.tidyOnInterrupt()
	progress := startProgress(streams.Err)
	fmt.Fprintf(progress, "fuzzing with --seed %d\n", f.seed)
	result, err := huntOn(ctx, progress, hunt.Options{
		Seed: f.seed, Duration: f.duration, BatchSize: f.wave, Waivers: waivers, Dir: f.out,
		Comparisons: comparisonsGate.MatchString(f.target.envtest.featureGates), Devices: f.devices,
		Slack: f.timing.slack, StartupTimeout: f.timing.startupTimeout, Stretch: f.target.envtest.stretch, Progress: progress.note,
	})
	progress.close()
	if result.Scenarios == 0 && len(result.Counterexamples) == 0 && err != nil {
		return err
	}
	return f.deliver(result, streams, err)
}

func (f *fuzzFlags) deliver(result hunt.Result, streams Streams, trouble error) error {
	secrets := redact.New(streams.commandLine...)
	for i := range result.Counterexamples {
		c := &result.Counterexamples[i]
		c.Message = secrets.Text(c.Message)
		if c.File != "" {
			c.Replay = report.ShellQuote(secrets.Arguments(f.replay(c.File)))
		}
	}
	status, unjudged := result.Status()
	if trouble == nil {
		trouble = unjudged
	}
	if f.output != outputJSON {
		return exitWith(status, errors.Join(trouble, result.WriteText(streams.Out)))
	}
	return exitWith(status, errors.Join(trouble, plain.WriteJSON(streams.Out, result)))
}

// replay returns the run command that plays a file against the same subject, under the same waivers.
func (f *fuzzFlags) replay(file string) []string {
	words := []string{"evictcheck", "run"}
	for _, name := range []string{
		"target", "stretch", "kind-cluster", "kind-config", "kind-image",
		"controller", "controller-cmd", "replaces", "extender-url", "kubernetes-version", "assets", "controller-manager",
		"feature-gates", "profile", "waive", "require", "slack", "startup-timeout",
	} {
		flag := f.command.Flags().Lookup(name)
		if list, ok := flag.Value.(interface{ GetSlice() []string }); ok && flag.Changed {
			words = append(words, "--"+name, strings.Join(list.GetSlice(), ","))
		} else if flag.Changed {
			words = append(words, "--"+name, flag.Value.String())
		}
	}
	for _, arg := range f.target.envtest.apiServerArgs {
		words = append(words, "--apiserver-arg="+arg)
	}
	if strings.HasPrefix(file, "-") {
		file = "./" + file
	}
	return append(words, file)
}
