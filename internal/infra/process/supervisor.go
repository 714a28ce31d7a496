// Package process runs child processes that cannot outlive their parent.
//
// Each child leads a process group and reports it to a watchdog, a small shell
// that reads a pipe. However the parent ends, the kernel closes that pipe, and
// the watchdog kills the groups and removes the temporary folder. Unlike
// Linux's parent-death signal, this reaches grandchildren and works on macOS.
// On Linux, a descendant that leaves its group is known by a variable that it inherits.
package process

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
)

const shell = "/bin/sh"

// watchdogScript reads "+ PID" and "- PID" lines until the pipe closes. A dying
// child may still add a file, and Go makes its module cache read-only, so removal gets a second try.
const watchdogScript = `
trap '' HUP INT QUIT TERM
groups=
while read -r sign pid; do
	case $sign in
	+) groups="$groups $pid" ;;
	-) rest=; for g in $groups; do [ "$g" = "$pid" ] || rest="$rest $g"; done; groups=$rest ;;
	esac
done
for g in $groups; do kill -s KILL -- "-$g"; done
for f in $(grep -lsF -- "$2" /proc/[0-9]*/environ); do f=${f#/proc/}; kill -s KILL "${f%/*}"; done
[ ! -s "$1/will" ] || /bin/sh "$1/will" 3<&-
rm -rf -- "$1" || { sleep 1; find "$1" -type d -exec chmod u+rwx {} +; rm -rf -- "$1"; }
`

// enlist is how a child begins. Its standard error is the watchdog's pipe, which
// it holds open until it has reported, so there is no instant at which it could be missed.
const enlist = `echo "+ $$" >&2 || exit`

// Supervisor owns a temporary folder and the children started through it.
type Supervisor struct {
	dir string
	// badge starts the badge of each child.
	badge    string
	watchdog *exec.Cmd
	pipe     *os.File

	mu       sync.Mutex
	children map[*Child]struct{}
	closed   bool
}

// NewSupervisor makes a private temporary folder and starts its watchdog, which keeps a held file, and so its lock, until it has cleaned up.
func NewSupervisor(held ...*os.File) (*Supervisor, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	dir, err := os.MkdirTemp(parent, "evictcheck-")
	if err != nil {
		return nil, errors.Join(fmt.Errorf("making a temporary folder: %w", err), w.Close())
	}
	badge := "EVICTCHECK_CHILD_" + rand.Text()
	watchdog := exec.Command(shell, "-c", watchdogScript, "evictcheck-watchdog", dir, badge)
	watchdog.Stdin, watchdog.ExtraFiles = r, held
	// Its own group keeps it clear of a signal sent to the parent's.
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := watchdog.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("starting the watchdog: %w", err), w.Close(), os.Remove(dir))
	}
	return &Supervisor{dir: dir, badge: badge, watchdog: watchdog, pipe: w, children: map[*Child]struct{}{}}, nil
}

// Dir is the temporary folder.
func (s *Supervisor) Dir() string { return s.dir }

// Bequeath gives the watchdog a script to run once the children are dead, however the parent ends. An empty one revokes it.
func (s *Supervisor) Bequeath(script string) error {
	return os.WriteFile(filepath.Join(s.dir, "will"), []byte(script), 0o600)
}

// Close kills every child and removes the folder. A second call does nothing.
func (s *Supervisor) Close() error {
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return nil
	}
	s.closed = true
	var kills sync.WaitGroup
	for child := range s.children {
		kills.Go(child.Kill)
	}
	s.mu.Unlock()
	kills.Wait()

	_ = s.pipe.Close()
	_ = s.watchdog.Wait() // RemoveAll says better than its status whether the folder went.
	return os.RemoveAll(s.dir)
}

var errClosed = errors.New("the run has ended")

// track runs start, unless the supervisor is closed, and remembers its child.
func (s *Supervisor) track(start func() (*Child, error)) (*Child, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errClosed
	}
	child, err := start()
	if err == nil {
		s.children[child] = struct{}{}
	}
	return child, err
}

// forget drops a dead group, whose number may soon be another program's.
func (s *Supervisor) forget(child *Child) {
	_, _ = fmt.Fprintf(s.pipe, "- %d\n", child.pid) // With no watchdog there is nothing to forget.
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.children, child)
}
