package hunt

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/fuzzing/generate"
	"github.com/evictcheck/evictcheck/internal/fuzzing/shrink"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/internal/target/sim/apiserver"
)

// BatchSize is how many scenarios share a start of a controller in virtual time. More would save little.
const BatchSize = 250

// Source makes count scenarios of a sequence, from position first on. Several goroutines may call it at once.
type Source func(first, count int) []scenario.Scenario

// Virtual hunts a Go controller in virtual time. Set its fields, and then call its methods, whose findings add up.
type Virtual struct {
	Options
	// T is nil outside a test.
	T          *testing.T
	Controller sim.Controller
	// Cluster is what each bubble is given, besides what Options say.
	Cluster bubble.Options
	// Verbosity is that of a counterexample's log.
	Verbosity int
	// ShrinkTime bounds the real time spent on shrinking one failure; 0 means a minute.
	ShrinkTime time.Duration
	// Bubbles is how many batches are played at once, each against its own call of the controller; 0 means 1.
	Bubbles int
	// Playing, if set, is told of scenarios just before they are played with no other bubble running.
	Playing func([]scenario.Scenario)

	hunt hunt
	// next plays the next batch, or returns nothing.
	next func() round
	// alone keeps other bubbles away from a replay, so that a counterexample owes nothing to them.
	alone     sync.RWMutex
	shrinking time.Time
}

// Generated is what a hunt in virtual time generates.
func Generated(devices bool) generate.Options {
	return generate.Options{Shapes: true, Restarts: true, Rough: true, Field: true, Devices: devices}
}

// Result is what has been found so far.
func (v *Virtual) Result() Result { return v.hunt.report() }

// Try plays scenarios side by side. It returns false after a fault, since nothing more can be learned from that controller.
func (v *Virtual) Try(batch []scenario.Scenario) bool {
	return v.TryAll(func(int, int) []scenario.Scenario { return batch }, 1, 1)
}

// TryAll is [Virtual.Try] for the first total scenarios of source, in batches of size.
func (v *Virtual) TryAll(source Source, total, size int) bool {
	_ = v.explore(context.Background(), source, total, size, func(time.Duration) bool { return true }) // Only saving or an interrupt can fail.
	return !v.hunt.faulted
}

// Run hunts among generated scenarios until the time is up and every cause is shrunk.
func (v *Virtual) Run(ctx context.Context) (Result, error) {
	started, progress := time.Now(), rate.Sometimes{Interval: 5 * time.Second}
	v.Cluster.Stop = ctx.Done()
	err := v.explore(ctx, func(first, count int) []scenario.Scenario {
		return generate.Batch(Generated(v.Devices), v.Seed, first, count)
	},
		math.MaxInt32, cmp.Or(v.BatchSize, BatchSize), func(spent time.Duration) bool {
			progress.Do(func() { v.hunt.tell("%d judged so far, with %d causes", v.hunt.result.Judged(), len(v.hunt.chosen())) })
			return spent < v.Duration
		})
	result := v.Result()
	result.KubernetesVersion, result.Seconds = apiserver.Version(), time.Since(started).Seconds()
	return result, err
}

// explore goes on for as long as more allows, which is told how long the batches so far have taken. However many
// bubbles play them, they are reviewed in order, so the tally and the counterexamples are the same.
func (v *Virtual) explore(ctx context.Context, source Source, total, size int, more func(spent time.Duration) bool) error {
	defer collectLessOften()()
	batchAt := func(first int) []scenario.Scenario { return source(first, min(size, total-first)) }
	take := func(first int) round { return v.playAlone(batchAt(first), nil) }
	if v.Bubbles > 1 && total > size {
		queue, stop := v.playAhead(batchAt, total, size)
		defer stop()
		take = func(int) round { return <-<-queue }
	}
	first, spent := 0, time.Duration(0)
	v.next = func() round {
		if first >= total || first > 0 && !more(spent) {
			return round{}
		}
		began := time.Now()
		r := take(first)
		first, spent = first+size, spent+time.Since(began)
		v.hunt.result.Waves++
		return r
	}
	v.hunt.Options = v.Options
	return v.hunt.run(ctx, v)
}

// playAhead plays batches on other goroutines. The queue lets them go on past a slow batch, and bounds what waits in memory.
func (v *Virtual) playAhead(batchAt func(first int) []scenario.Scenario, total, size int) (results <-chan chan round, stop func()) {
	queue, busy := make(chan chan round, 2*v.Bubbles), make(chan struct{}, v.Bubbles)
	var ended atomic.Bool
	go func() {
		defer close(queue)
		for first := 0; first < total; first += size {
			if busy <- struct{}{}; ended.Load() {
				return
			}
			result := make(chan round, 1)
			queue <- result
			go func() {
				batch := batchAt(first)
				v.alone.RLock()
				r := v.playBeside(batch, nil)
				v.alone.RUnlock()
				ended.CompareAndSwap(false, r.fault != nil)
				result <- r
				<-busy
			}()
		}
	}()
	return queue, func() {
		ended.Store(true)
		for result := range queue {
			<-result // No bubble may outlive the test.
		}
	}
}

func (v *Virtual) play(ctx context.Context, requests []*request, explore bool) (fresh round, err error) {
	for _, r := range requests {
		var log *bubble.Log
		if r.logged {
			log = &bubble.Log{Verbosity: v.Verbosity}
		}
		played := v.playAlone(r.scenarios, log)
		if r.trials, r.fault, r.answered = played.trials, played.fault, ctx.Err() == nil; r.logged {
			r.log = log.String()
		}
	}
	if explore && len(requests) == 0 {
		fresh = v.next()
	}
	if errors.Is(fresh.fault, context.Canceled) && ctx.Err() != nil {
		fresh = round{}
	}
	return fresh, context.Cause(ctx)
}

func (v *Virtual) playAlone(scenarios []scenario.Scenario, log *bubble.Log) round {
	v.alone.Lock()
	defer v.alone.Unlock()
	if v.Playing != nil {
		v.Playing(scenarios)
	}
	return v.playBeside(scenarios, log)
}

func (v *Virtual) playBeside(scenarios []scenario.Scenario, log *bubble.Log) round {
	o := v.Cluster
	o.Log, o.Waivers, o.Devices, o.Share = log, v.Waivers, v.Devices, true
	o.Slack, o.StartupTimeout, o.Stretch = v.Slack, v.StartupTimeout, v.Stretch
	trials, fault := bubble.Play(v.T, v.Controller, scenarios, o)
	if fault != nil {
		return round{fault: fault, suspects: scenarios}
	}
	return round{trials: trials}
}

// candidates come one by one, so that the result owes nothing to a neighbour, and none is played after a smaller has failed.
func (v *Virtual) candidates(shrinker *shrink.Shrinker, rounds int, _ bool) []scenario.Scenario {
	if rounds == 0 {
		v.shrinking = time.Now()
	}
	if time.Since(v.shrinking) > cmp.Or(v.ShrinkTime, time.Minute) {
		return nil
	}
	return shrinker.Next(1)
}

// A race between the controller's goroutines may need several replays.
func (*Virtual) tactics() tactics { return tactics{isolates: true, replays: 6, attempts: 5} }
