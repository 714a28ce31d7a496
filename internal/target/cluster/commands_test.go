package cluster

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// journal returns commands that note their runs in a file, and a way to read it.
func journal(t *testing.T) (*commands, func() string) {
	path := filepath.Join(t.TempDir(), "journal")
	t.Setenv("JOURNAL", path)
	return &commands{stop: `printf 'stop ' >> "$JOURNAL"`, start: `printf 'start ' >> "$JOURNAL"`}, func() string {
		text, _ := os.ReadFile(path)
		return string(text)
	}
}

func TestCommandsRunInTurn(t *testing.T) {
	c, read := journal(t)
	for _, step := range []struct {
		do   func() error
		want string
	}{
		{func() error { return c.close(t.Context()) }, ""},
		{func() error { return c.Stop(t.Context()) }, "stop "},
		{func() error { return c.Start(t.Context()) }, "stop start "},
		{func() error { return c.Stop(t.Context()) }, "stop start stop "},
		{func() error { return c.close(t.Context()) }, "stop start stop start "},
	} {
		if err := step.do(); err != nil || read() != step.want {
			t.Fatalf("ran %q, want %q: %v", read(), step.want, err)
		}
	}
}

func TestFailedCommandsAreQuoted(t *testing.T) {
	c := &commands{stop: "echo no such unit; exit 5", start: "echo denied >&2; exit 1"}
	if err := c.Stop(t.Context()); err == nil || !strings.Contains(err.Error(), "--stop-cmd: exit status 5") || !strings.Contains(err.Error(), "no such unit") {
		t.Errorf("stop: %v", err)
	}
	if err := c.Start(t.Context()); err == nil || !strings.Contains(err.Error(), "denied") {
		t.Errorf("start: %v", err)
	}
	if err := c.close(t.Context()); err == nil || !strings.Contains(err.Error(), "may still be stopped") {
		t.Errorf("close: %v", err)
	}
}

func TestAFailedStartIsTriedAgainAtTheEnd(t *testing.T) {
	c, read := journal(t)
	c.start = `[ -e "$JOURNAL.tried" ] || { touch "$JOURNAL.tried"; exit 1; }; ` + c.start
	if stopped, started := c.Stop(t.Context()), c.Start(t.Context()); stopped != nil || started == nil {
		t.Fatalf("stop: %v; start: %v", stopped, started)
	}
	if err := c.close(t.Context()); err != nil || read() != "stop start " {
		t.Errorf("ran %q: %v", read(), err)
	}
}

func TestStartMayLeaveAServerRunning(t *testing.T) {
	c, read := journal(t)
	c.start = `(until [ -e "$JOURNAL.go" ]; do sleep 0.05; done; echo log line && printf alive >> "$JOURNAL") &`
	if err := c.Stop(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := c.close(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(os.Getenv("JOURNAL")+".go", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	awaitJournal(t, read, "stop alive")
}

func TestEvictorIsStartedAfterSIGKILL(t *testing.T) {
	const asChild = "EVICTCHECK_TEST_KILLED_WHILE_STOPPED"
	if script := os.Getenv(asChild); script != "" {
		stop, start, _ := strings.Cut(script, "\n")
		_ = (&commands{stop: stop, start: start}).Stop(t.Context())
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
	c, read := journal(t)
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), asChild+"="+c.stop+"\n"+c.start)
	if err := child.Run(); err == nil || !strings.Contains(err.Error(), "killed") {
		t.Fatal(err)
	}
	awaitJournal(t, read, "stop start ")
}

func awaitJournal(t *testing.T, read func() string, want string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); read() != want; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("ran %q, want %q", read(), want)
		}
	}
}
