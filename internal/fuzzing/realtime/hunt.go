// Package realtime fuzzes a subject as a black box, in real time.
//
// It plays waves of generated scenarios, groups what fails by cause, and then
// confirms and shrinks each cause by playing many smaller candidates in the
// waves that follow. Nothing is kept from a wave but counts and one scenario a
// cause, so a hunt can go on for as long as it is asked to.
package realtime

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/runner"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
)

// Options configures a hunt.
type Options struct {
	Seed uint64
	// Duration is how long to go on starting waves of new scenarios. The first is
	// always played, and confirming and shrinking come on top.
	Duration time.Duration
	// WaveSize is how many scenarios to play side by side. The default suits the subject's request rate.
	WaveSize int
	Waivers  judge.Waivers
	// Comparisons adds the toleration operators Gt and Lt.
	Comparisons bool
	// Devices adds device taints.
	Devices bool
	// Slack and StartupTimeout are as in [runner.Options].
	Slack, StartupTimeout time.Duration
	// Dir is where counterexamples are saved, as soon as they are found or get smaller.
	Dir string
	// Progress, if set, hears what the hunt is doing.
	Progress func(note string)
}

// Target is a target that can say when it has itself broken down.
type Target interface {
	target.Target
	Err() error
}

// doubtsTold is how many of a wave's inconclusive scenarios have their reason shown.
const doubtsTold = 3

// urgentWaveSize bounds the wave that first confirms and shrinks, since a larger one is spread over more time.
const urgentWaveSize = 160

type hunt struct {
	Options
	target  Target
	session *conformance.Session
	source  *source

	result Result
	cases  []*openCase
	// unsure are the scenarios that have been inconclusive once.
	unsure  []*conformance.Trial
	crashed bool
}

// Run hunts until the time is up and every cause is shrunk. If it is cut short,
// it returns an error along with what it had found by then.
func Run(ctx context.Context, t Target, options Options) (Result, error) {
	started := time.Now()
	h := &hunt{Options: options, target: t}
	h.source = newSource(t, h.Options)
	h.result = Result{APIVersion: scenario.APIVersion, KubernetesVersion: t.Info().KubernetesVersion, Seed: h.Seed, Counterexamples: []Counterexample{}}

	var err error
	if h.session, err = conformance.Start(ctx, t, conformance.Options{Waivers: h.Waivers, Slack: h.Slack, StartupTimeout: h.StartupTimeout}); err != nil {
		return h.result, err
	}
	defer h.session.Close()
	rate, err := h.session.Rate(ctx)
	if h.WaveSize == 0 {
		h.WaveSize = waveSizeFor(rate)
	}

	for err == nil {
		exploring := !h.crashed && (h.result.Waves == 0 || time.Since(started) < h.Duration)
		w := h.nextWave(exploring)
		if len(w.trials) == 0 {
			break
		}
		err = h.play(ctx, w)
	}
	for range h.unsure {
		h.result.Add(judge.Result{Verdict: judge.Inconclusive, Reason: "the hunt ended before its second try"})
	}
	for _, c := range h.cases {
		h.result.Counterexamples = append(h.result.Counterexamples, c.Counterexample)
	}
	h.result.Seconds = time.Since(started).Seconds()
	return h.result, err
}

// wave is laid out as the trials of each open case, then second tries, then new scenarios.
type wave struct {
	trials []*conformance.Trial
	cases  []*openCase
	// ends says where each case's trials end, and fresh where the new scenarios begin.
	ends  []int
	fresh int
}

func (h *hunt) nextWave(exploring bool) wave {
	var w wave
	for _, c := range h.cases {
		if !c.closed {
			w.cases = append(w.cases, c)
		}
	}
	// A first counterexample should not have to wait for a full wave.
	urgent := slices.ContainsFunc(w.cases, func(c *openCase) bool { return c.rounds == 0 }) &&
		!slices.ContainsFunc(h.cases, func(c *openCase) bool { return c.Confirmed })
	room := h.WaveSize
	if urgent {
		room = min(room, urgentWaveSize)
	}
	for _, c := range w.cases {
		w.trials = append(w.trials, conformance.Trials(c.trials(room/len(w.cases))...)...)
		w.ends = append(w.ends, len(w.trials))
	}
	w.trials, h.unsure = append(w.trials, h.unsure...), nil
	w.fresh = len(w.trials)

	if exploring && !urgent {
		w.trials = append(w.trials, conformance.Trials(h.source.next(h.WaveSize-len(w.trials))...)...)
	}
	return w
}

func (h *hunt) play(ctx context.Context, w wave) error {
	h.result.Waves++
	h.tell("wave %d: %d new scenarios, and %d to confirm, shrink or try again", h.result.Waves, len(w.trials)-w.fresh, w.fresh)
	err := h.session.Play(ctx, w.trials)
	if broken := h.target.Err(); broken != nil {
		return broken
	}

	from := 0
	for i, c := range w.cases {
		if err == nil {
			c.learn(w.trials[from:w.ends[i]], h.Waivers)
		}
		from = w.ends[i]
	}
	saving := h.mergeCases()
	for _, trial := range w.trials[from:] {
		switch {
		case trial.Result.Verdict == judge.Inconclusive && err != nil:
			// It was cut short, and says nothing of the subject or the harness.
		case !trial.Settled(): // its second try shares the next wave
			if h.unsure = append(h.unsure, trial); len(h.unsure) <= doubtsTold {
				h.tell("%s will be tried again: %s", trial.Scenario.Name, trial.Result.Reason)
			}
		default:
			h.result.Add(trial.Result)
			h.file(trial.Scenario, trial.Result)
		}
	}
	for _, c := range h.cases {
		saving = errors.Join(saving, h.save(&c.Counterexample))
	}
	h.tell("wave %d done: %d judged so far, %d failed; %d to be tried again",
		h.result.Waves, h.result.Judged(), h.result.Verdicts[judge.Fail], len(h.unsure))

	if crash, ok := errors.AsType[*runner.CrashError](err); ok && !h.crashed {
		h.crashed = true
		err = h.investigate(ctx, w.trials, crash)
	}
	return errors.Join(err, saving)
}

// mergeCases makes one of the cases that have come to have the same cause.
func (h *hunt) mergeCases() (err error) {
	var kept []*openCase
	for _, c := range h.cases {
		if i := slices.IndexFunc(kept, func(first *openCase) bool { return first.Cause == c.Cause }); i >= 0 {
			kept[i].absorb(c)
			err = errors.Join(err, c.unsave())
		} else {
			kept = append(kept, c)
		}
	}
	h.cases = kept
	return err
}

// file adds a scenario's failures to the cases that have their causes.
func (h *hunt) file(s scenario.Scenario, result judge.Result) {
	var filed []Cause
	for _, f := range result.Findings {
		cause := causeOf(result, f)
		if f.Waived || slices.Contains(filed, cause) {
			continue
		}
		filed = append(filed, cause)
		i := slices.IndexFunc(h.cases, func(c *openCase) bool { return c.Cause == cause })
		if i < 0 {
			i, h.cases = len(h.cases), append(h.cases, &openCase{Counterexample: Counterexample{Cause: cause}})
		}
		h.cases[i].sighted(s, f)
	}
}

func (h *hunt) tell(format string, args ...any) {
	if h.Progress != nil {
		h.Progress(fmt.Sprintf(format, args...))
	}
}
