package process

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync/atomic"
	"syscall"
	"time"
)

// drainTimeout bounds the wait for a killed group's output to close. Only a
// process that is out of reach can hold it open that long.
const drainTimeout = time.Second

// Command says what to run.
type Command struct {
	// Name is what errors call it.
	Name string
	Path string
	Args []string
	// Env is added to the parent's environment.
	Env []string
	// Output, if set, gets all that [Supervisor.Start]'s child writes.
	Output io.Writer
}

// Child is a running process group.
type Child struct {
	name string
	pid  int
	// badge is a variable that only this child's descendants have in their environment.
	badge  string
	log    *Log
	killed atomic.Bool
	done   chan struct{}
	err    error
}

// Start runs a command in a process group of its own. When the command ends,
// the rest of its group is killed, and so are the descendants that left it.
func (s *Supervisor) Start(c Command) (*Child, error) {
	return s.track(func() (*Child, error) {
		out, err := newOutput(c)
		if err != nil {
			return nil, err
		}
		defer out.w.Close()
		cmd := exec.Command(shell, append([]string{"-c", enlist + `; exec "$@" 2>&1`, "sh", c.Path}, c.Args...)...)
		badge := s.badge + rand.Text() + "=1"
		cmd.Env = slices.Concat(os.Environ(), c.Env, []string{badge})
		cmd.Stdout, cmd.Stderr = out.w, s.pipe
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		if err := cmd.Start(); err != nil {
			return nil, fmt.Errorf("starting %s: %w", c.Name, err)
		}
		child := &Child{name: c.Name, pid: cmd.Process.Pid, badge: badge, log: out.log, done: make(chan struct{})}
		go func() {
			_ = cmd.Wait() // ProcessState says how it ended.
			s.finish(child, out, fmt.Sprintf("ended (%s)", cmd.ProcessState))
		}()
		return child, nil
	})
}

// finish clears up after a group's leader has ended.
func (s *Supervisor) finish(child *Child, out *output, how string) {
	expected := child.killed.Load()
	child.killAll()
	out.drain()
	if !expected {
		child.err = child.log.Explain(fmt.Errorf("%s %s", child.name, how))
	}
	s.forget(child)
	close(child.done)
}

// Pid is the id of the process and of its group.
func (c *Child) Pid() int { return c.pid }

// Log holds what the group wrote to standard output and standard error.
func (c *Child) Log() *Log { return c.log }

// Wait returns once the group is dead: nil after Kill, otherwise an error that
// says how it ended, with the tail of its log.
func (c *Child) Wait() error {
	<-c.done
	return c.err
}

// Kill sends SIGKILL to the group and its descendants, and returns once they are dead.
func (c *Child) Kill() {
	select {
	case <-c.done:
	default:
		c.killed.Store(true)
		c.killAll()
		<-c.done
	}
}

func killGroup(pid int) {
	_ = syscall.Kill(-pid, syscall.SIGKILL) // It fails only if the group is gone.
}

// output is a pipe into a Log. It closes when the last process that holds it dies.
type output struct {
	r, w   *os.File
	log    *Log
	closed chan struct{}
}

func newOutput(c Command) (*output, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	out := &output{r: r, w: w, log: &Log{Command: c.Args}, closed: make(chan struct{})}
	to := io.Writer(out.log)
	if c.Output != nil {
		to = io.MultiWriter(out.log, c.Output)
	}
	go func() {
		defer close(out.closed)
		defer r.Close()
		_, _ = io.Copy(to, r) // Any error ends the log.
	}()
	return out, nil
}

func (o *output) drain() {
	_ = o.r.SetReadDeadline(time.Now().Add(drainTimeout)) // It fails if the pipe has closed already.
	<-o.closed
}
