package process

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"
)

// drainTimeout bounds the wait for a killed group's output to close. Only a
// process that left the group can hold it open that long.
const drainTimeout = time.Second

// Command says what to run.
type Command struct {
	// Name is what errors call it.
	Name string
	Path string
	Args []string
	// Env is added to the parent's environment.
	Env []string
}

// Child is a running process group.
type Child struct {
	name   string
	pid    int
	log    *Log
	killed atomic.Bool
	done   chan struct{}
	err    error
}

// Start runs a command in a process group of its own. When the command ends,
// the rest of its group is killed.
func (s *Supervisor) Start(c Command) (*Child, error) {
	return s.track(func() (*Child, error) {
		out, err := newOutput()
		if err != nil {
			return nil, err
		}
		defer out.w.Close()
		cmd := exec.Command(shell, append([]string{"-c", enlist + `; exec "$@" 2>&1`, "sh", c.Path}, c.Args...)...)
		cmd.Env = append(os.Environ(), c.Env...)
		cmd.Stdout, cmd.Stderr = out.w, s.pipe
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		if err := cmd.Start(); err != nil {
			return nil, fmt.Errorf("starting %s: %w", c.Name, err)
		}
		child := &Child{name: c.Name, pid: cmd.Process.Pid, log: out.log, done: make(chan struct{})}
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
	killGroup(child.pid)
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

// Kill sends SIGKILL to the whole group and returns once it is dead.
func (c *Child) Kill() {
	select {
	case <-c.done:
	default:
		c.killed.Store(true)
		killGroup(c.pid)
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

func newOutput() (*output, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	out := &output{r: r, w: w, log: &Log{}, closed: make(chan struct{})}
	go func() {
		defer close(out.closed)
		defer r.Close()
		_, _ = io.Copy(out.log, r) // Any error ends the log.
	}()
	return out, nil
}

func (o *output) drain() {
	_ = o.r.SetReadDeadline(time.Now().Add(drainTimeout)) // It fails if the pipe has closed already.
	<-o.closed
}
