package runner

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/evictcheck/evictcheck/internal/history"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/target"
)

const (
	// subjectQuiet is how long the subject may evict nothing before it is given a canary. So canaries use only its idle time.
	subjectQuiet = 2 * time.Second
	// sameMoment lets the eviction that ends a scenario count as a sign at its end.
	sameMoment = 100 * time.Millisecond
)

// witness gathers the evidence that the subject, the controller manager and the scheduler worked all through a wave.
type witness struct {
	*Runner
	*pulses
	// rough means that the wave disturbs the subject's link, so a canary may be kept from it.
	rough bool
	// patience is how long a component may owe a sign. The subject also gets backlog, for crowds that fall due together.
	patience, backlog time.Duration
	// playing counts the scenarios that have not ended, and onCluster those that rest on the cluster's controllers and lack their evidence.
	playing, onCluster int
	// wanted is the latest time from which a scenario waits for a sign.
	wanted time.Time
	// stop ends the giving of work, and leaves nothing owed.
	stop func()
}

func newWitness(r *Runner, players []*player) *witness {
	w := &witness{Runner: r, pulses: &r.recorder.pulses, patience: r.options.patience()}
	for _, p := range players {
		if p != nil {
			w.playing, w.backlog = w.playing+1, w.backlog+r.options.stretched(w.queueOf(p.played.forecast)+p.played.flood(r.info))
			if w.watchesCluster(p.Scenario) {
				w.onCluster++
			}
		}
	}
	return w
}

// queueOf is how long a scenario may keep a subject at its rate limit from finishing any eviction:
// Kubernetes reads every pod that is due, and then marks them all, before it deletes the first.
func (w *witness) queueOf(forecast judge.Forecast) time.Duration {
	requests := 0
	for _, pod := range forecast.Pods {
		if pod.Required {
			requests += judge.EvictionCost
		}
	}
	if float64(requests) <= w.info.Rate()*target.UsualBurst/target.UsualRate {
		return 0
	}
	return time.Duration(float64(requests) / w.info.Rate() * float64(time.Second))
}

// steady reports whether the subject is watched throughout, and not just at each scenario's end. Virtual time has no pauses.
func (w *witness) steady() bool { return !w.info.Virtual && !w.rough }

// start begins to give the components work whenever they have none. After a restart they get some time to warm up.
func (w *witness) start(whole context.Context, restarted bool) {
	ctx, cancel := context.WithCancel(whole)
	var following sync.WaitGroup
	if w.canary.ignored == nil {
		following.Go(func() { w.followSubject(ctx, whole) })
	}
	if !w.info.Virtual {
		following.Go(func() { w.followCluster(ctx, restarted) })
	}
	w.stop = func() {
		cancel()
		following.Wait()
		w.update(func() {
			for _, p := range []*pulse{&w.subject, &w.manager, &w.scheduler} {
				p.forgive(time.Now())
			}
		})
	}
}

// followSubject offers one canary at a time, until ctx ends.
func (w *witness) followSubject(ctx, whole context.Context) {
	c, began := w.canary, time.Now()
	for {
		w.await(ctx, func() (needed bool, idle time.Time) {
			if w.steady() {
				idle = later(w.subject.last, began).Add(w.options.stretched(subjectQuiet))
			}
			return w.playing == 0 && w.subject.last.Before(w.wanted), idle
		})
		if ctx.Err() != nil {
			return
		}
		c.offer(ctx)
		offered := time.Now()
		w.update(func() { w.subject.owedSince = offered })
		for wait := 2 * w.patience; ctx.Err() == nil; wait *= 2 {
			if c.record.await(ctx, time.Now().Add(wait), c.evicted) {
				w.update(func() {
					c.answered(offered)
					w.subject.sign(time.Now(), true)
				})
				break
			}
			c.offer(ctx) // It may have missed the first.
		}
		c.tidy(whole)
	}
}

// vouch waits for signs of work from a scenario's end on, and returns what was lacking until then. Each player calls it once.
func (w *witness) vouch(ctx context.Context, p *player) []history.Event {
	since := p.End.Add(-sameMoment)
	w.update(func() { w.playing, w.wanted = w.playing-1, later(w.wanted, since) })
	lacking := w.vouchForCluster(ctx, p.Scenario, since)
	if w.canary.ignored != nil {
		return lacking
	}

	var waiting time.Time
	working := w.await(ctx, func() (bool, time.Time) {
		if w.subject.owedSince.IsZero() {
			return !w.subject.last.Before(since), time.Time{}
		}
		waiting = later(w.subject.owedSince, p.End)
		return !w.subject.last.Before(since), waiting.Add(w.options.StartupTimeout + w.backlog)
	})
	switch {
	case !working && w.rough: // what it missed for that is named in the scenario that shows it
		lacking = append(lacking, history.Event{What: history.Stall{Of: history.Subject}, At: history.Span{From: since, To: time.Now()}})
	case !working && !w.knownUp(ctx):
		lacking = append(lacking, history.Event{What: history.Doubt(notKnownUp)})
	case !working:
		lacking = append(lacking, outageSince(waiting, history.Outage{Started: waiting, CanaryIgnored: true}))
	case w.steady():
		w.mu.Lock()
		defer w.mu.Unlock()
		lacking = slices.Concat(lacking, w.subject.stalls(history.Subject, w.patience+w.backlog+w.canary.usualDelay()))
	}
	return lacking
}
