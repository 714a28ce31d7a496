package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// The test binary is initialized as the program is.
func TestStartingNeedsOneWritableFolder(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	const nowhere = os.DevNull // not a folder, even for root
	for _, c := range []struct {
		home, temporary, want string
		status                int
	}{
		{t.TempDir(), nowhere, t.Name(), 0},
		{nowhere, t.TempDir(), t.Name(), 0},
		{nowhere, nowhere, "Set TMPDIR", 3},
	} {
		start := exec.CommandContext(t.Context(), self, "-test.list=.")
		start.Env = []string{"HOME=" + c.home, "TMPDIR=" + c.temporary}
		if out, _ := start.CombinedOutput(); start.ProcessState.ExitCode() != c.status || !strings.Contains(string(out), c.want) {
			t.Errorf("%s: %s\n%s", start.Env, start.ProcessState, out)
		}
	}
}
