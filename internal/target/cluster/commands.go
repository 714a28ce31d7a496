package cluster

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/evictcheck/evictcheck/internal/infra/process"
	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

const (
	commandTimeout = 2 * time.Minute
	startRetries   = 3
)

const startScript = `exec /bin/sh -c "$2" </dev/null 3>&-`

// outageScript stops the evictor, reports, and starts it again when its input
// closes. That happens however the harness ends, so not even SIGKILL leaves a cluster with no evictor.
const outageScript = `
/bin/sh -c "$1" </dev/null 3>&-
(echo $? >&3)
read -r _
` + startScript

// commands is a subject that the user's two commands stop and start.
type commands struct {
	stop, start string
	stops       atomic.Int64
	// leads reports whether a controller manager is seen to hold its Lease.
	leads func(context.Context) bool

	mu      sync.Mutex
	current *outage
	// failed is set while the last start has not worked.
	failed error
}

// outage is one run of outageScript, or of startScript alone.
type outage struct {
	shell *exec.Cmd
	input io.Closer
	// output is a file, since a server that the start command leaves behind would die of a closed pipe.
	output *os.File
}

// Crashed never delivers: the harness does not see the cluster's processes.
func (c *commands) Crashed() <-chan error { return nil }

// Up implements [target.Hosted].
func (c *commands) Up(ctx context.Context) bool { return c.leads(ctx) }

func (c *commands) Stop(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current != nil {
		return nil
	}
	c.stops.Add(1)
	report, reporter, err := os.Pipe()
	if err != nil {
		return err
	}
	defer report.Close()
	c.current, err = c.begin(outageScript, reporter)
	reporter.Close()
	if err != nil {
		return fmt.Errorf("--stop-cmd: %w", err)
	}
	return c.current.await(ctx, "--stop-cmd", func() error {
		status, err := bufio.NewReader(report).ReadString('\n')
		if err == nil && status != "0\n" {
			err = errors.New("exit status " + strings.TrimSpace(status))
		}
		return err
	})
}

func (c *commands) begin(script string, reporter ...*os.File) (*outage, error) {
	output, err := os.CreateTemp("", "evictcheck-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(output.Name())
	o := &outage{shell: exec.Command("/bin/sh", "-c", script, "evictcheck-outage", c.stop, c.start), output: output}
	o.shell.Stdout, o.shell.Stderr, o.shell.ExtraFiles = output, output, reporter
	// Its own session keeps it clear of Ctrl-C.
	o.shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if o.input, err = o.shell.StdinPipe(); err == nil {
		err = o.shell.Start()
	}
	if err != nil {
		return nil, errors.Join(err, output.Close())
	}
	return o, nil
}

// Start does nothing unless the evictor has been stopped.
func (c *commands) Start(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	o := c.current
	if o == nil {
		return nil
	}
	c.current = nil
	return c.finish(ctx, o)
}

// finish lets the start command run, and waits for it.
func (c *commands) finish(ctx context.Context, o *outage) error {
	defer o.output.Close()
	o.input.Close()
	if err := o.await(ctx, "--start-cmd", o.shell.Wait); err != nil {
		c.failed = fmt.Errorf("the cluster's evictor may still be stopped: %w", err)
		return err
	}
	c.failed = nil
	return nil
}

// close leaves the evictor running, or says that it may not be.
func (c *commands) close(ctx context.Context) error {
	_ = c.Start(ctx) // It sets c.failed.
	c.mu.Lock()
	defer c.mu.Unlock()
	// One hiccup must not leave a live cluster with no controller manager.
	for try := 0; c.failed != nil && try < startRetries && sleep.For(ctx, time.Duration(try)*time.Second) == nil; try++ {
		if again, err := c.begin(startScript); err == nil {
			_ = c.finish(ctx, again) // It sets c.failed.
		}
	}
	return c.failed
}

// await never kills a command that it gives up on: half a restart is worse than a slow one.
func (o *outage) await(ctx context.Context, flag string, end func() error) (err error) {
	ended := make(chan error, 1)
	go func() { ended <- end() }()
	select {
	case err = <-ended:
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(commandTimeout):
		err = fmt.Errorf("still running after %s", commandTimeout)
	}
	if err == nil {
		return nil
	}
	log := process.Log{Command: o.shell.Args}
	if info, err := o.output.Stat(); err == nil {
		_, _ = io.Copy(&log, io.NewSectionReader(o.output, 0, info.Size())) // Whatever can be read helps.
	}
	return log.Explain(fmt.Errorf("%s: %w", flag, err))
}
