// Package bubble runs the sim target in a testing/synctest bubble, and turns a
// controller's panic, hang or leak into an error.
package bubble

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/internal/target/sim/apiserver"
)

const (
	// DefaultHangTimeout is ample for a whole batch of scenarios on a slow machine.
	DefaultHangTimeout = 20 * time.Second
	// exitTimeout is how much virtual time a killed controller's goroutines have to end.
	exitTimeout = 5 * time.Minute
)

// Options adjusts a run. The zero value is ready to use.
type Options struct {
	// Log receives what the controller logs through its context. The default drops it.
	Log *Log
	// HangTimeout is how much real time may pass while virtual time stands still. 0 means [DefaultHangTimeout].
	HangTimeout time.Duration
	// Stop, when closed, makes the run return context.Canceled.
	Stop <-chan struct{}
	// For are the scenarios that will be played. The cluster gets the parts that would act in them, and the first one's settings,
	// and settles between steps. Without them it is an API server alone, on which steps at one instant race.
	For []scenario.Scenario
	// These are as in [sim.Options].
	Name             string
	Limited, Devices bool
	Guard            http.Handler
	Stretch          int
	Install          *apiserver.Manifests
	// Adjust, if set, has the last word on the cluster.
	Adjust func(*sim.Options)
	// These are for [Play], and are as in conformance.Options.
	Slack, StartupTimeout time.Duration
	Waivers               judge.Waivers
	// Share lets [Play] give one cluster to the scenarios that need Kubernetes' other controllers, and would not notice one another.
	Share bool
}

// Run starts the controller in a fresh bubble, calls use there, and kills the
// controller. Besides use's own error it can return an
// *apiserver.UnsupportedError, a [*HangError] or a [*LeakError]. It never fails t, which is nil outside a test.
func Run(t *testing.T, controller sim.Controller, options Options, use func(context.Context, *sim.Target) error) error {
	adaptRuntime()
	if t == nil {
		t = new(testing.T) // The only way into a bubble asks for one, and then only reports to it.
	}
	r := &run{controller: controller, options: options, use: use}
	done := make(chan error, 1)
	go func() {
		err := errors.New("the test was stopped from inside the bubble")
		defer func() { done <- err }()
		err = r.outside(t)
	}()
	return r.await(done)
}

type run struct {
	controller sim.Controller
	options    Options
	use        func(context.Context, *sim.Target) error
	// started is set from inside the bubble, and read from outside.
	started atomic.Pointer[startedRun]
	// abandoned goes the other way. No channel or context may be shared with a bubble.
	abandoned atomic.Bool
}

type startedRun struct {
	bubble string
	target *sim.Target
	log    *Log
	// pulse is a recent virtual time, in nanoseconds since the epoch.
	pulse atomic.Int64
}

func (r *run) outside(t *testing.T) (err error) {
	defer func() {
		// synctest panics here if goroutines are left when inside returns.
		value := recover()
		if value == nil {
			return
		}
		if !strings.HasPrefix(fmt.Sprint(value), "deadlock:") {
			panic(value)
		}
		if started := r.started.Load(); err == nil {
			err = started.leak()
		}
	}()
	synctest.Test(t, func(*testing.T) { err = r.inside() })
	return err
}

func (r *run) inside() error {
	ctx, cancel := context.WithCancel(withLog(context.Background(), r.options.Log))
	defer cancel()
	o, bubble := r.options, currentBubble()
	cluster := sim.Options{
		Controller: r.controller, Name: o.Name, Limited: o.Limited, Devices: o.Devices, Guard: o.Guard, Stretch: o.Stretch,
		Install: o.Install, Parts: sim.PartsFor(o.For, false),
	}
	if len(o.For) > 0 {
		cluster.Settings, cluster.Settle = o.For[0].Settings, true
	}
	if o.Adjust != nil {
		o.Adjust(&cluster)
	}
	target := sim.New(ctx, cluster)
	started := &startedRun{bubble: bubble, target: target, log: o.Log}
	defer started.beat(&r.abandoned, cancel)()
	r.started.Store(started)
	running.Store(bubble, started)
	defer running.Delete(bubble)

	err := target.Start(ctx)
	if err == nil {
		err = r.use(ctx, target)
	}
	err = cmp.Or(err, target.Close(ctx))
	cancel()
	// The clock stops when this function returns, so let timers that are on their way out fire first.
	time.Sleep(exitTimeout)
	if unsupported := target.Err(); unsupported != nil {
		return unsupported
	}
	return err
}
