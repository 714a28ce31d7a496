package onkind

import (
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"

	"github.com/evictcheck/evictcheck/internal/infra/sandbox"
)

func TestASignalLeavesNoContainer(t *testing.T) {
	needsKind(t)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			name := "test-" + sandbox.NewRunID()
			c := exec.Command(evictcheck, slices.Concat([]string{"run"}, onKind(t, name, "kubernetes.yaml"), founding[:1])...)
			c.Stderr, c.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Setpgid: true}
			must(t, c.Start())
			// Nodes that are still being made are the hardest to catch.
			await(t, "a node", func() bool { return len(containersOf(t, name)) > 0 })
			must(t, syscall.Kill(-c.Process.Pid, signal))
			if c.Wait() == nil {
				t.Error("the run exited with 0")
			}
			await(t, "the nodes to go", func() bool { return len(containersOf(t, name)) == 0 })
		})
	}
}
