package onkind

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/evictcheck/evictcheck/internal/infra/sandbox"
)

func TestASignalLeavesNoContainer(t *testing.T) {
	needsKind(t)
	for _, end := range []struct {
		name string
		send func(pid int) error
	}{
		{"Ctrl-C", func(pid int) error { return syscall.Kill(-pid, syscall.SIGINT) }},
		{"SIGKILL of the group", func(pid int) error { return syscall.Kill(-pid, syscall.SIGKILL) }},
		{"SIGKILL that spares the engine's clients", func(pid int) error { return syscall.Kill(pid, syscall.SIGKILL) }},
	} {
		t.Run(end.name, func(t *testing.T) {
			name, temporary := "test-"+sandbox.NewRunID(), t.TempDir()
			c := exec.Command(evictcheck, slices.Concat([]string{"run"}, onKind(t, name, "kubernetes.yaml"), founding[:1])...)
			c.Stderr, c.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Setpgid: true}
			c.Env = append(os.Environ(), "TMPDIR="+temporary)
			must(t, c.Start())
			// Nodes that are still being made are the hardest to catch.
			await(t, "a node", func() bool { return len(containersOf(t, name)) > 0 })
			must(t, end.send(c.Process.Pid))
			if c.Wait() == nil {
				t.Error("the run exited with 0")
			}
			await(t, "the watchdog and the engine's clients to end", func() bool {
				folders, err := filepath.Glob(filepath.Join(temporary, "evictcheck-[0-9]*"))
				must(t, err)
				return len(folders) == 0 && syscall.Kill(-c.Process.Pid, 0) != nil
			})
			requireGone(t, name)
		})
	}
}
