// Package bubble runs the sim target in a testing/synctest bubble, and turns a
// controller's panic, hang or leak into an error.
package bubble

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/pkg/oracle"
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
	Log io.Writer
	// HangTimeout is how much real time may pass while virtual time stands still. 0 means [DefaultHangTimeout].
	HangTimeout time.Duration
	// Devices says that the controller evicts for device taints too.
	Devices bool
	// Slack and Waivers are for [Play], and are as in conformance.Options.
	Slack   time.Duration
	Waivers oracle.Waivers
}

// Run starts the controller in a fresh bubble, calls use there, and kills the
// controller. Besides use's own error it can return an
// *apiserver.UnsupportedError, a [*HangError] or a [*LeakError]. It never fails t.
func Run(t *testing.T, controller sim.Controller, options Options, use func(context.Context, *sim.Target) error) error {
	adaptRuntime()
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
}

type startedRun struct {
	bubble string
	target *sim.Target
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
			err = &LeakError{Returned: started.target.Running() == 0, Stacks: describe(goroutinesIn(started.bubble))}
		}
	}()
	synctest.Test(t, func(*testing.T) { err = r.inside() })
	return err
}

func (r *run) inside() error {
	ctx, cancel := context.WithCancel(withLog(context.Background(), r.options.Log))
	defer cancel()
	bubble, registered := currentBubble(), make(chan struct{})
	target := sim.Start(ctx, func(ctx context.Context, cfg *rest.Config) error {
		<-registered
		return r.controller(ctx, cfg)
	})
	target.Devices = r.options.Devices
	started := &startedRun{bubble: bubble, target: target}
	defer started.beat()()
	r.started.Store(started)
	targets.Store(bubble, target)
	defer targets.Delete(bubble)
	close(registered)

	err := cmp.Or(r.use(ctx, target), target.Close(ctx))
	cancel()
	// The clock stops when this function returns, so let timers that are on their way out fire first.
	time.Sleep(exitTimeout)
	if unsupported := target.Err(); unsupported != nil {
		return unsupported
	}
	return err
}
