// Package runner plays scenarios on a target and records what the API server
// shows. It judges nothing.
//
// Scenarios run side by side in waves. Each step and each watch event is noted with
// its interval on one monotonic clock; package history makes a history of them.
//
// Each scenario has a namespace and nodes of its own. Their starts are staggered, so that planned evictions stay
// within the subject's request rate. Scenarios that restart the subject or disturb its whole link are lined up on
// that step, so that it happens once, and it enters each of their histories. A scenario is watched past its end for
// an eviction that was due by then.
//
// A kept pod proves nothing about a subject that does nothing. So the subject must evict a canary, a pod of the
// harness's own, after each start, whenever it has been quiet for two seconds, and at the end. The controller manager
// and the scheduler are kept at work in the same way. One that leaves its work waiting for three seconds has stalled,
// and a pause of under five may go unseen. Probes time the way from a write to the watch, which gives the slack.
package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// DefaultStartupTimeout leaves a new leader twice the usual 15 s lease.
const DefaultStartupTimeout = 30 * time.Second

// Options configures a Runner. The zero value is ready to use.
type Options struct {
	// Slack is how late the subject may be. By default it comes from probes.
	Slack time.Duration
	// StartupTimeout is how long the subject has, after each start, to evict a canary pod.
	StartupTimeout time.Duration
	// Stretch multiplies every time in a scenario and every allowance, the two above included.
	Stretch int
	// Progress, if set, hears of the run as it goes, one event at a time.
	Progress func(Event)
}

// Event is either a note on what the runner is doing, or a scenario that has ended.
type Event struct {
	Note   string
	Played *Played
}

// Played is a scenario with its history, or with the reason why it was skipped.
type Played struct {
	Scenario scenario.Scenario
	History  judge.History
	Skipped  string
	Stage    Stage
}

// Stage is when and where a scenario was last played.
type Stage struct {
	Start, End time.Time
	Namespace  string
	Nodes      []string
}

// CrashError says that the subject ended by itself.
type CrashError struct{ Err error }

func (e *CrashError) Error() string { return e.Err.Error() }
func (e *CrashError) Unwrap() error { return e.Err }

// Runner plays scenarios on one target. Only one Play may run at a time.
type Runner struct {
	target   target.Target
	info     target.Info
	options  Options
	recorder *recorder
	// sharing is a client that may keep what is written through it. Neither that nor the reply may be changed afterwards.
	sharing kubernetes.Interface
	// own holds the canary and the probes.
	own    target.Sandbox
	canary *canary
	// hasStandby is true once own holds the standby too.
	hasStandby bool
	// watchesBroken is true after a wave that closed or expired the subject's watches.
	watchesBroken bool
	// watchRules starts that watch, the first time that it is called.
	watchRules func() error

	stop       context.CancelFunc
	background sync.WaitGroup
	progress   sync.Mutex
}

// New starts watching the target. The Runner lives until Close, or until ctx ends.
func New(ctx context.Context, t target.Target, options Options) (*Runner, error) {
	if options.StartupTimeout <= 0 {
		options.StartupTimeout = DefaultStartupTimeout
	}
	own, err := openOwn(ctx, t)
	if err != nil {
		return nil, fmt.Errorf("making the canary's node: %w", err)
	}
	r := &Runner{target: t, info: t.Info(), options: options, own: own, sharing: t.Client()}
	if inMemory, ok := t.(interface{ SharingClient() kubernetes.Interface }); ok {
		r.sharing = inMemory.SharingClient()
	}
	r.stretchAllowances()
	ctx, r.stop = context.WithCancel(ctx)
	r.recorder = newRecorder(t.Client(), r.info, r.options)
	if err := r.recorder.start(ctx, &r.background); err != nil {
		r.Close()
		return nil, err
	}
	r.canary = newCanary(r)
	r.watchRules = sync.OnceValue(func() error { return r.recorder.startRules(ctx, &r.background) })
	if !r.info.Virtual {
		r.startProbes(ctx)
	}
	return r, nil
}

func openOwn(ctx context.Context, t target.Target) (target.Sandbox, error) {
	if apart, ok := t.(target.OwnOpener); ok {
		return apart.OpenOwn(ctx)
	}
	return t.Open(ctx, 1)
}

// Close stops watching, and removes the runner's own objects.
func (r *Runner) Close() {
	r.stop()
	r.background.Wait()
	closeSandbox(context.Background(), r.own)
}

// Play runs scenarios side by side, and fills in what came of each. If it
// returns an error, those that had not ended have a doubt in their history.
func (r *Runner) Play(ctx context.Context, all []*Played) error {
	var playable []entrant
	for _, p := range all {
		if p.History, p.Skipped = (judge.History{}), r.reasonToSkip(p.Scenario); p.Skipped != "" {
			r.tell(Event{Played: p})
			continue
		}
		p.History.Doubts = []string{"the run stopped before the scenario ended"}
		playable = append(playable, enter(p, cmp.Or(r.options.Slack/time.Duration(r.options.Stretch), judge.MinSlack)))
	}

	if slices.ContainsFunc(playable, func(e entrant) bool { return slices.ContainsFunc(e.Scenario.Steps, scenario.Is[scenario.SetTaintRule]) }) {
		if err := r.watchRules(); err != nil {
			return err
		}
	}
	ctx, stop := r.whileServed(ctx)
	defer stop()
	ctx, release := r.untilCrash(ctx)
	for _, next := range intoWaves(playable, r.info) {
		if ctx.Err() == nil {
			r.playWave(ctx, next)
		}
	}
	return release()
}

// untilCrash returns a context that a crash of the subject ends, and a function that gives the reason, if it ended.
func (r *Runner) untilCrash(parent context.Context) (context.Context, func() error) {
	var crashed <-chan error
	if subject := r.target.Subject(); subject != nil {
		crashed = subject.Crashed()
	}
	ctx, cancel := context.WithCancel(parent)
	crash := make(chan error, 1)
	go func() {
		defer cancel()
		select {
		case err := <-crashed:
			crash <- err
		case <-ctx.Done():
			crash <- nil
		}
	}()
	return ctx, func() error {
		cancel()
		if err := <-crash; err != nil && parent.Err() == nil {
			r.canary.forget()
			return &CrashError{err}
		}
		return context.Cause(parent)
	}
}

// CanPlay reports whether Play would play the scenario, and not skip it.
func (r *Runner) CanPlay(s scenario.Scenario) bool { return r.reasonToSkip(s) == "" }

func (r *Runner) reasonToSkip(s scenario.Scenario) string {
	for _, step := range s.Steps {
		if reason := r.target.Unsupported(step.Action); reason != "" {
			return reason
		}
		if _, restarts := step.Action.(scenario.RestartController); restarts && r.target.Subject() == nil {
			return "this target cannot restart the subject"
		}
		if restart, _ := step.Action.(scenario.RestartController); restart.NodeLifecycle {
			if _, can := r.target.(target.LifecycleStopper); !can {
				return "this target cannot stop node lifecycle"
			}
		}
	}
	if reason := otherSettings(s, r.info); reason != "" {
		return reason
	}
	need := loadOf(s)
	if need.remakes {
		if reason := r.target.Unsupported(scenario.CreateNode{}); reason != "" {
			return reason
		}
	}
	if slices.Contains(s.Requirements, string(oracle.ShutdownLoop)) {
		if reason := r.target.Unsupported(scenario.ShutdownNode{}); reason != "" {
			return reason
		}
	}
	if !r.info.DisruptionCondition && slices.Equal(s.Requirements, []string{string(oracle.DisruptionCondition)}) {
		return fmt.Sprint("Kubernetes sets DisruptionTarget only from 1.", target.DisruptionConditionMinor)
	}
	if !need.fits(r.info) {
		return fmt.Sprintf("it needs %d nodes, of which %d fail; that is more than this target allows", need.nodes, need.failed)
	}
	return ""
}

// otherSettings says why the target's settings are not those that the scenario asks for, or returns "".
// A control plane whose settings the harness did not choose is taken to be stock. It can
// still play a scenario that asks for quick ones, whose steps are held back to suit.
func otherSettings(s scenario.Scenario, info target.Info) string {
	has, or := scenario.Stock(), scenario.Quick()
	if has.GracePeriod = cmp.Or(info.NodeGracePeriod, has.GracePeriod); info.Settings != nil {
		has, or = *info.Settings, *info.Settings
	}
	for i, setting := range s.Settings {
		if one := s.Settings[i : i+1]; has.With(one) != has && or.With(one) != or {
			return fmt.Sprintf("it asks for %s=%s, which this target cannot be given; sim and envtest can", setting.Name, setting.Value)
		}
	}
	return ""
}

func (r *Runner) tell(event Event) {
	if r.options.Progress != nil {
		r.progress.Lock()
		defer r.progress.Unlock()
		r.options.Progress(event)
	}
}

// closeSandbox may fail quietly: closing the target removes whatever is left, and reports on that.
func closeSandbox(ctx context.Context, sandbox target.Sandbox) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	_ = sandbox.Close(ctx)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
