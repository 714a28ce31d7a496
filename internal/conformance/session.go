package conformance

import (
	"context"
	"slices"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/runner"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
)

// maxAttempts gives what was inconclusive a second try.
const maxAttempts = 2

const notBegun = "the run stopped before the scenario began"

// Trial is a scenario, and what came of the latest attempt at it.
type Trial struct {
	runner.Played
	Result   judge.Result
	Attempts int
}

// Trials returns a trial for each scenario, yet to be played.
func Trials(scenarios ...scenario.Scenario) []*Trial {
	trials := make([]*Trial, len(scenarios))
	for i, s := range scenarios {
		trials[i] = &Trial{Played: runner.Played{Scenario: s}}
	}
	return trials
}

// Settled reports whether the verdict is final.
func (t *Trial) Settled() bool {
	return t.Attempts >= maxAttempts || t.Attempts > 0 && t.Result.Verdict != judge.Inconclusive
}

// Session plays and judges scenarios on one target, one call at a time.
type Session struct {
	runner      *runner.Runner
	options     Options
	playing     []*Trial
	done, total int
	// reasons are those that have been given for a second try.
	reasons []string
	// gauged is the pods of the largest drain so far, and gauging is true during one.
	gauged  int
	gauging bool
	// While holding, the trials that a rate limit may explain are held back until the wave is over.
	holding bool
	held    []*Trial
}

// Start starts watching the target. The session lives until Close, or until ctx ends.
func Start(ctx context.Context, t target.Target, options Options) (*Session, error) {
	s := &Session{options: options}
	if !limitUnknown(t.Info()) {
		s.gauged = deepGauge
	}
	var err error
	s.runner, err = runner.New(ctx, t, runner.Options{Slack: options.Slack, StartupTimeout: options.StartupTimeout, Stretch: options.Stretch, Progress: s.hear})
	return s, err
}

// Close removes the session's own objects from the target.
func (s *Session) Close() { s.runner.Close() }

// CanPlay reports whether the target can play a scenario.
func (s *Session) CanPlay(one scenario.Scenario) bool { return s.runner.CanPlay(one) }

// AssumeLowestRate lets the subject keep to client-go's default rate, where it cannot be gauged.
func (s *Session) AssumeLowestRate() { s.runner.SetRate(lowestRate) }

// Play makes one attempt at each trial, side by side. If it returns an error, such
// as a [*runner.CrashError], those that had not ended are inconclusive.
func (s *Session) Play(ctx context.Context, trials []*Trial) error {
	s.playing = trials
	played := make([]*runner.Played, len(trials))
	for i, t := range trials {
		played[i], t.Result, t.Attempts = &t.Played, judge.Result{}, t.Attempts+1
	}
	var err error
	if s.held, s.holding = nil, s.gauged < deepGauge && crowded(trials); s.holding {
		_, err = s.Rate(ctx)
	}
	if err == nil {
		err = s.runner.Play(ctx, played)
	} else {
		for _, p := range played {
			p.History = judge.History{Doubts: []string{notBegun}}
		}
	}
	if err == nil {
		err = s.reconsider(ctx, s.held)
	}
	for _, t := range s.held {
		s.announce(t)
	}
	for _, t := range trials {
		if t.Result.Verdict == "" {
			s.judge(t)
		}
	}
	return err
}

// Settle plays trials until each has its final verdict.
func (s *Session) Settle(ctx context.Context, trials []*Trial) error {
	s.done, s.total = 0, len(trials)
	for {
		if err := s.Play(ctx, trials); err != nil {
			return err
		}
		if trials = slices.DeleteFunc(slices.Clone(trials), (*Trial).Settled); len(trials) == 0 {
			return nil
		}
		s.tell(Event{Note: "trying again what was inconclusive"})
	}
}

func (s *Session) judge(t *Trial) {
	t.Result = judge.Result{Verdict: judge.Skipped, Reason: t.Skipped}
	if t.Skipped == "" {
		t.Result = judge.Judge(t.History, s.options.Waivers)
	}
}

// hear judges each scenario as it ends.
func (s *Session) hear(event runner.Event) {
	if s.gauging {
		return
	}
	if event.Played == nil {
		s.tell(Event{Note: event.Note})
		return
	}
	t := s.playing[slices.IndexFunc(s.playing, func(t *Trial) bool { return &t.Played == event.Played })]
	if s.judge(t); s.holding && s.mayBeQueued(t) {
		s.held = append(s.held, t)
	} else {
		s.announce(t)
	}
}

func (s *Session) announce(t *Trial) {
	switch {
	case t.Settled():
		s.done++
		s.tell(Event{Scenario: t.Scenario.Name, Verdict: t.Result.Verdict})
	case !slices.Contains(s.reasons, t.Result.Reason): // one stall spoils a whole wave
		s.reasons = append(s.reasons, t.Result.Reason)
		s.tell(Event{Note: t.Scenario.Name + " will be tried again: " + t.Result.Reason})
	}
}

func (s *Session) tell(event Event) {
	if s.options.Progress != nil {
		event.Done, event.Total = s.done, s.total
		s.options.Progress(event)
	}
}
