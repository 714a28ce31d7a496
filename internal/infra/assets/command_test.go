package assets

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

func TestToolsDieWithTheInstaller(t *testing.T) {
	const asChild = "EVICTCHECK_TEST_FIFO"
	if os.Getenv(asChild) != "" {
		_, err := command{path: "/bin/sh", args: []string{"-c", `{ sleep 60 && echo survived; } > "$` + asChild + `" & wait`}}.output(t.Context())
		t.Fatalf("not killed: %v", err)
	}
	fifo := filepath.Join(t.TempDir(), "fifo")
	must(t, syscall.Mkfifo(fifo, 0o600))
	installer := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	installer.Env = append(os.Environ(), asChild+"="+fifo)
	must(t, installer.Start())

	// This opens once the tool's own child runs, and ends once that is dead.
	held, err := os.Open(fifo)
	must(t, err)
	defer held.Close()
	must(t, installer.Process.Kill())
	_ = installer.Wait() // It was killed.
	if said, err := io.ReadAll(held); err != nil || len(said) > 0 {
		t.Errorf("the tool said %q: %v", said, err)
	}
}
