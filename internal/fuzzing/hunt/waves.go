package hunt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/fuzzing/shrink"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/runner"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
)

const (
	// shrinkRounds bounds the waves in which one cause has candidates.
	shrinkRounds = 3
	// A cause gets its share of a wave, within these bounds.
	fewestCandidates, mostCandidates = 12, 90
	// A crash spoils a whole wave, so its candidates are searched by halves, and are few.
	crashCandidates, crashRounds = 16, 6
	// doubtsTold is how many of a wave's inconclusive scenarios have their reason shown.
	doubtsTold = 3
)

// waves is the stage of a target that stays up. All the pursuits' requests share a wave with new scenarios.
type waves struct {
	*hunt
	target  target.Target
	session *conformance.Session
	source  *source
	started time.Time
	// unsure are the scenarios that have been inconclusive once.
	unsure []*conformance.Trial
}

// InWaves hunts on a target until the time is up and every cause is shrunk. If it is cut short,
// it returns an error along with what it had found by then.
func InWaves(ctx context.Context, t target.Target, options Options) (Result, error) {
	w := &waves{hunt: &hunt{Options: options}, target: t, started: time.Now()}
	err := w.hold(ctx)
	for range w.unsure {
		w.result.Add(judge.Result{Verdict: judge.Inconclusive, Reason: "the hunt ended before its second try"})
	}
	result := w.report()
	result.KubernetesVersion, result.Seconds = t.Info().KubernetesVersion, time.Since(w.started).Seconds()
	if c := w.best(""); c != nil && len(c.Scenarios) == 0 {
		result.Counterexamples = result.Counterexamples[1:]
		err = fmt.Errorf("the subject does not stay up, whatever is played: %w", c.Fault)
	}
	return result, err
}

func (w *waves) hold(ctx context.Context) (err error) {
	w.session, err = conformance.Start(ctx, w.target, conformance.Options{Waivers: w.Waivers, Slack: w.Slack, StartupTimeout: w.StartupTimeout, Stretch: w.Stretch})
	if err != nil {
		return err
	}
	defer w.session.Close()
	rate, err := w.session.Rate(ctx)
	if err != nil {
		return err
	}
	if w.BatchSize == 0 {
		w.BatchSize = waveSizeFor(rate, w.target.Info())
	}
	w.source = newSource(w.target, w.session.CanPlay, w.Options)
	return w.run(ctx, w)
}

func (w *waves) play(ctx context.Context, requests []*request, explore bool) (round, error) {
	if i := slices.IndexFunc(requests, func(r *request) bool { return r.risky }); i >= 0 {
		r := requests[i]
		w.tell("trying %d of the scenarios for a crash", len(r.scenarios))
		fault, err := w.survive(ctx, conformance.Trials(r.scenarios...))
		r.fault, r.answered = fault, err == nil
		return round{}, err
	}

	var all []*conformance.Trial
	for _, r := range requests {
		r.trials = conformance.Trials(r.scenarios...)
		all = append(all, r.trials...)
	}
	asked := len(all)
	all, w.unsure = append(all, w.unsure...), nil
	again := len(all)
	// A first counterexample should not have to wait for a full wave, which is spread over more time.
	urgent := len(requests) > 0 && !slices.ContainsFunc(w.cases, func(c *Counterexample) bool { return c.Repeatable })
	if explore && !urgent && (w.result.Waves == 0 || time.Since(w.started) < w.Duration) {
		all = append(all, conformance.Trials(w.source.next(w.BatchSize-len(all))...)...)
	}
	if len(all) == 0 {
		return round{}, nil
	}

	w.result.Waves++
	w.tell("wave %d: %d new scenarios, and %d to confirm, shrink or try again", w.result.Waves, len(all)-again, again)
	fault, err := w.survive(ctx, all)
	if w.faulted && err == nil {
		fault, err = nil, fault // One crash is explained; a second ends the hunt.
	}
	whole := fault == nil && err == nil
	for _, r := range requests {
		r.answered = whole
	}
	fresh := round{trials: w.settled(all[asked:], whole), fault: fault, suspects: scenariosOf(all)}
	w.tell("wave %d done: %d judged; %d to be tried again", w.result.Waves, len(fresh.trials), len(w.unsure))
	return fresh, err
}

// settled returns the trials whose verdict is final. The rest get their second try in the next wave, unless this one was cut short.
func (w *waves) settled(trials []*conformance.Trial, whole bool) []*conformance.Trial {
	final := []*conformance.Trial{}
	for _, trial := range trials {
		switch {
		case trial.Result.Verdict == judge.Inconclusive && !whole:
		case trial.Settled():
			final = append(final, trial)
		default:
			if w.unsure = append(w.unsure, trial); len(w.unsure) <= doubtsTold {
				w.tell("%s will be tried again: %s", trial.Scenario.Name, trial.Result.Reason)
			}
		}
	}
	return final
}

// survive plays a wave. If that crashes the subject, it starts it again.
func (w *waves) survive(ctx context.Context, trials []*conformance.Trial) (crash, err error) {
	err = w.session.Play(ctx, trials)
	if plane, tells := w.target.(interface{ Err() error }); tells && plane.Err() != nil {
		return nil, plane.Err()
	}
	crashed, ok := errors.AsType[*runner.CrashError](err)
	if !ok {
		return nil, err
	}
	// A scenario's own restart may have brought it back already.
	subject := w.target.Subject()
	if err := subject.Stop(ctx); err != nil {
		return crashed, fmt.Errorf("stopping the subject after a crash: %w", err)
	}
	for len(subject.Crashed()) > 0 {
		<-subject.Crashed()
	}
	if err := subject.Start(ctx); err != nil {
		return crashed, fmt.Errorf("starting the subject after a crash: %w", err)
	}
	return crashed, nil
}

// candidates are many edits away, since there can be few waves.
func (w *waves) candidates(shrinker *shrink.Shrinker, rounds int, ofFault bool) []scenario.Scenario {
	switch {
	case ofFault && rounds < crashRounds:
		return shrinker.Leap(crashCandidates)
	case rounds < shrinkRounds:
		share := w.BatchSize / max(len(w.pursuits), 2)
		return shrinker.Leap(min(max(share, fewestCandidates), mostCandidates, 3*w.BatchSize))
	}
	return nil
}

func (*waves) tactics() tactics { return tactics{replays: 1, attempts: 2} }
