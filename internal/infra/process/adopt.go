package process

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Launch is a library's way to start a program: it runs path as the leader of a
// new process group, with these files as its output, and returns once it is up.
// It may first run path with --help alone, with any output.
type Launch func(path string, stdout, stderr *os.File) error

// Adopt supervises a program that a library insists on starting itself. The
// library is handed a script that enlists with the watchdog and then
// becomes the program. The library's arguments follow the command's own.
func (s *Supervisor) Adopt(ctx context.Context, c Command, launch Launch) (*Child, error) {
	name := c.Name
	script, pidFile, err := s.writeScript(c)
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", name, err)
	}
	out, err := newOutput(c)
	if err != nil {
		return nil, err
	}
	launched := make(chan error, 1)
	go func() {
		defer out.w.Close()
		launched <- launch(script, out.w, s.pipe)
	}()
	launchErr := awaitLaunch(ctx, launched, pidFile)

	child := &Child{name: name, pid: readPid(pidFile), log: out.log, done: make(chan struct{})}
	if child.pid == 0 {
		return nil, fmt.Errorf("%s did not start: %w", name, launchErr)
	}
	if launchErr == nil {
		_, launchErr = s.track(func() (*Child, error) { return child, nil })
	}
	if launchErr != nil {
		s.finish(child, out, "did not start")
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, child.err
	}
	go func() {
		// The library reaps the process, so its end shows only as the end of its output.
		<-out.closed
		s.finish(child, out, "ended")
	}()
	return child, nil
}

// awaitLaunch waits for the library, and hurries it by killing the program once ctx ends.
func awaitLaunch(ctx context.Context, launched <-chan error, pidFile string) error {
	select {
	case err := <-launched:
		return err
	case <-ctx.Done():
	}
	for {
		if pid := readPid(pidFile); pid != 0 {
			killGroup(pid)
		}
		select {
		case <-launched:
			return context.Cause(ctx)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (s *Supervisor) writeScript(c Command) (script, pidFile string, err error) {
	dir, err := os.MkdirTemp(s.dir, "launch-")
	if err != nil {
		return "", "", err
	}
	script, pidFile = filepath.Join(dir, filepath.Base(c.Path)), filepath.Join(dir, ".pid")
	var exports, words strings.Builder
	for _, variable := range c.Env {
		exports.WriteString("export " + quote(variable) + "\n")
	}
	for _, word := range append([]string{c.Path}, c.Args...) {
		words.WriteString(" " + quote(word))
	}
	text := fmt.Sprintf("#!%s\n%sif [ \"$*\" != --help ]; then %s; echo $$ >%s || exit; fi\nexec%s \"$@\" 2>&1\n",
		shell, &exports, enlist, quote(pidFile), &words)
	// A fork during the write would inherit the open file, and running it would fail with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return script, pidFile, os.WriteFile(script, []byte(text), 0o700)
}

// readPid returns 0 until the script has written its id.
func readPid(file string) int {
	text, _ := os.ReadFile(file)
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return pid
}

func quote(word string) string {
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
