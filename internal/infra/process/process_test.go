package process

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// forker is a wrapper that forks. Its child ignores every polite signal and
// holds the FIFO in $1 open for as long as it lives.
const forker = `(trap '' HUP INT TERM; exec 3>"$1"; echo up >&3; exec sleep 600) & wait`

// lifeline shows from outside whether a forker's child is alive, even if nothing reaps it.
type lifeline struct {
	path string
	file *os.File
}

func newLifeline(t *testing.T) *lifeline {
	l := &lifeline{path: filepath.Join(t.TempDir(), "lifeline")}
	check(t, syscall.Mkfifo(l.path, 0o600))
	return l
}

func (l *lifeline) awaitLife(t *testing.T) {
	within(t, "the child to start", func() (err error) {
		if l.file, err = os.Open(l.path); err == nil {
			_, err = bufio.NewReader(l.file).ReadString('\n')
		}
		return err
	})
}

func (l *lifeline) awaitDeath(t *testing.T) {
	defer l.file.Close()
	within(t, "the child to die", func() error {
		_, err := io.ReadAll(l.file)
		return err
	})
}

func within(t *testing.T, what string, wait func() error) {
	t.Helper()
	done := make(chan error, 1)
	go func() { done <- wait() }()
	select {
	case err := <-done:
		check(t, err)
	case <-time.After(time.Minute):
		t.Fatalf("gave up waiting for %s", what)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func supervisor(t *testing.T) *Supervisor {
	s, err := NewSupervisor()
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func script(text string, args ...string) Command {
	return Command{Name: "script", Path: shell, Args: append([]string{"-c", text, "sh"}, args...)}
}

// library starts a program as envtest does, and calls it up when ready returns nil.
func library(ready func(exited <-chan error) error, args ...string) Launch {
	return func(path string, stdout, stderr *os.File) error {
		cmd := exec.Command(path, args...)
		cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = stdout, stderr, &syscall.SysProcAttr{Setpgid: true}
		if err := cmd.Start(); err != nil {
			return err
		}
		exited := make(chan error, 1)
		go func() { exited <- cmd.Wait() }()
		return ready(exited)
	}
}

func neverReady(exited <-chan error) error { return errors.Join(<-exited, errors.New("timeout")) }

func adoptForker(s *Supervisor, fifo string) (*Child, error) {
	return s.Adopt(context.Background(), Command{Name: "forker", Path: shell}, library(func(<-chan error) error {
		for {
			if _, err := os.Stat(fifo + ".ready"); err == nil {
				return nil
			}
			time.Sleep(5 * time.Millisecond)
		}
	}, "-c", `: >"$1.ready"; `+forker, "sh", fifo))
}

func TestKillEndsTheWholeGroup(t *testing.T) {
	for name, start := range map[string]func(*Supervisor, string) (*Child, error){
		"started": func(s *Supervisor, fifo string) (*Child, error) { return s.Start(script(forker, fifo)) },
		"adopted": adoptForker,
	} {
		t.Run(name, func(t *testing.T) {
			line := newLifeline(t)
			child, err := start(supervisor(t), line.path)
			check(t, err)
			line.awaitLife(t)
			child.Kill()
			line.awaitDeath(t)
			check(t, child.Wait())
		})
	}
}

func TestALeaderThatDiesTakesItsGroupAlong(t *testing.T) {
	line := newLifeline(t)
	child, err := supervisor(t).Start(script(forker, line.path))
	check(t, err)
	line.awaitLife(t)
	check(t, syscall.Kill(child.Pid(), syscall.SIGKILL))
	line.awaitDeath(t)
	if err := child.Wait(); err == nil || !strings.Contains(err.Error(), "script ended (signal: killed)") {
		t.Errorf("got %v", err)
	}
}

func TestAnExitIsExplained(t *testing.T) {
	withEnv := script(`echo "$WORD"; printf '\033[31mred\n' >&2; exit 7`)
	withEnv.Env = []string{"WORD=out"}
	for want, command := range map[string]Command{
		"script ended (exit status 7); its log ends:\n    out\n     [31mred": withEnv,
		"script ended (exit status 0); it printed nothing":                   script("true"),
		"/no/such/program": {Name: "missing", Path: "/no/such/program"},
	} {
		child, err := supervisor(t).Start(command)
		check(t, err)
		if err := child.Wait(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %q, want %q in it", err, want)
		}
	}
}

func TestAdoptExplainsAFailedStart(t *testing.T) {
	awkward := filepath.Join(t.TempDir(), "it's a $hell")
	check(t, os.Symlink(shell, awkward))
	command := Command{Name: "server", Path: awkward, Args: []string{"-c"}, Env: []string{"WORDS=bad flag"}}
	_, err := supervisor(t).Adopt(t.Context(), command, library(neverReady, `echo "$WORDS" >&2; exit 1`))
	if want := "server did not start; its log ends:\n    bad flag"; err == nil || err.Error() != want {
		t.Errorf("got %q, want %q", err, want)
	}
}

func TestAdoptCanBeCancelled(t *testing.T) {
	s, line := supervisor(t), newLifeline(t)
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() {
		_, err := s.Adopt(ctx, Command{Name: "server", Path: shell}, library(neverReady, "-c", forker, "sh", line.path))
		result <- err
	}()
	line.awaitLife(t)
	cancel()
	line.awaitDeath(t)
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestCloseLeavesNothing(t *testing.T) {
	s, line := supervisor(t), newLifeline(t)
	_, err := s.Start(script(forker, line.path))
	check(t, err)
	line.awaitLife(t)
	check(t, s.Close())
	line.awaitDeath(t)
	if _, err := os.Stat(s.Dir()); !os.IsNotExist(err) {
		t.Errorf("the folder is still there: %v", err)
	}
	if _, err := s.Start(script("true")); err == nil {
		t.Error("a closed supervisor started a child")
	}
}

func TestSIGKILLLeavesNothing(t *testing.T) {
	if fifos := filepath.SplitList(os.Getenv("VICTIM_FIFOS")); len(fifos) > 0 {
		s := supervisor(t)
		_, err := s.Start(script(forker, fifos[0]))
		check(t, err)
		// One that has come and gone must not make the watchdog forget the others.
		brief, err := s.Start(script("true"))
		check(t, err)
		_ = brief.Wait()
		_, err = adoptForker(s, fifos[1])
		check(t, err)
		time.Sleep(time.Minute)
	}

	started, adopted, temp := newLifeline(t), newLifeline(t), t.TempDir()
	victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), "TMPDIR="+temp, "VICTIM_FIFOS="+started.path+":"+adopted.path)
	victim.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	check(t, victim.Start())
	started.awaitLife(t)
	adopted.awaitLife(t)
	if entries, _ := os.ReadDir(temp); len(entries) != 1 {
		t.Fatalf("want the victim's one folder, got %v", entries)
	}
	// As a CI runner does, kill the victim's whole group.
	killGroup(victim.Process.Pid)
	_ = victim.Wait()
	started.awaitDeath(t)
	adopted.awaitDeath(t)
	within(t, "the folder to go", func() error {
		for {
			if entries, err := os.ReadDir(temp); err != nil || len(entries) == 0 {
				return err
			}
			time.Sleep(5 * time.Millisecond)
		}
	})
}

func TestLogKeepsItsEnd(t *testing.T) {
	var log Log
	var all strings.Builder
	both := io.MultiWriter(&log, &all)
	fmt.Fprintln(both, strings.Repeat("x", 3*logCap))
	for i := range 100_000 {
		fmt.Fprintln(both, "line", i)
		if len(log.text) > 2*logCap {
			t.Fatalf("the log holds %d bytes", len(log.text))
		}
	}
	if log.String() != all.String()[all.Len()-logCap:] {
		t.Error("the log is not the end of what was written")
	}
	if got := log.Explain(io.EOF).Error(); strings.Count(got, "\n") != tailLines || !strings.HasSuffix(got, "line 99999") {
		t.Errorf("got %q", got)
	}
}
