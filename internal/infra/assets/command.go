package assets

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// tailLines is how much of a failed command's output its error quotes.
const tailLines = 12

// command is a tool to run to its end.
type command struct {
	path string
	args []string
	dir  string
	// env is added to the process's own.
	env []string
}

// output returns the command's standard output, also if it fails.
func (c command) output(ctx context.Context) (string, error) {
	// The group's leader kills the group when its input closes, so a build cannot outlive even a SIGKILL of this process.
	leader := exec.Command("/bin/sh", "-c", "read -r _; kill -s KILL 0")
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := leader.StdinPipe()
	if err == nil {
		err = leader.Start()
	}
	if err != nil {
		return "", err
	}
	defer func() {
		lifeline.Close()
		_ = leader.Wait() // It always ends killed.
	}()

	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, c.path, c.args...)
	cmd.Dir, cmd.Env = c.dir, append(os.Environ(), c.env...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: leader.Process.Pid}
	cmd.Cancel = lifeline.Close
	cmd.WaitDelay = 5 * time.Second
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%s %s: %w%s", filepath.Base(c.path), c.args[0], err, tail(stderr.String()))
	}
	return stdout.String(), nil
}

func tail(output string) string {
	if output = strings.TrimSpace(output); output == "" {
		return ""
	}
	lines := strings.Split(output, "\n")
	return "\n    " + strings.Join(lines[max(0, len(lines)-tailLines):], "\n    ")
}
