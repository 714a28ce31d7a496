// Package auditlog reads API servers' audit logs, and dumps of pods, nodes and Events, into a ledger.
//
// Input comes in any order and at any size. So each entry is first cut down to a sighting (entry.go)
// and spooled, and the sightings are then played in the order of their times (replay.go).
package auditlog

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/evictcheck/evictcheck/internal/observe"
	"github.com/evictcheck/evictcheck/internal/observe/spool"
)

// Policy is the audit policy under which a log holds all that a verdict needs.
//
//go:embed policy.yaml
var Policy string

// Reader gathers the input. The zero value is ready to use, and must be closed.
type Reader struct {
	// Lease is the evictor's, as NAMESPACE/NAME.
	Lease string
	// Note, if set, hears of what was passed over.
	Note func(string)

	// fed means that some input was a log or a dump.
	fed       bool
	sightings spool.Sorted[observe.Sighting]
	// dumped holds a dump's objects until its time is known, which is no earlier than dumpedAt.
	dumped   spool.Sorted[observe.Sighting]
	dumpedAt time.Time
	// logged is the time that the logs span, and tick is when an entry was last spooled.
	logged observe.Span
	tick   time.Time
}

// errNothing is for input that holds nothing that can be read.
var errNothing = errors.New("it holds no audit entry, and no pod, node or Event; " +
	"give an API server's audit log in JSON, or the output of 'kubectl get pods,nodes,events -A -o json'")

// InputError is the user's to mend.
type InputError struct{ error }

func (e InputError) Unwrap() error { return e.error }

// ReadPaths reads files, the files under folders, and stdin for "-".
func (r *Reader) ReadPaths(paths []string, stdin io.Reader) error {
	for _, path := range paths {
		var err error
		if path == "-" {
			err = r.Read("standard input", stdin)
		} else if info, statErr := os.Stat(path); statErr == nil && info.IsDir() {
			err = r.readFolder(path)
		} else {
			err = r.readFile(path)
		}
		if err != nil {
			return err
		}
	}
	if !r.fed {
		return InputError{fmt.Errorf("the input is empty, or %w", errNothing)}
	}
	return nil
}

func (r *Reader) readFolder(root string) error {
	return filepath.WalkDir(root+string(filepath.Separator), func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return InputError{err}
		}
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return nil
		}
		if err = r.readFile(path); errors.Is(err, errNothing) {
			r.note("%s: passed over, since it is neither an audit log nor a dump", path)
			return nil
		}
		return err
	})
}

func (r *Reader) readFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return InputError{err}
	}
	defer file.Close()
	return r.Read(path, file)
}

func (r *Reader) note(format string, args ...any) {
	if r.Note != nil {
		r.Note(fmt.Sprintf(format, args...))
	}
}

// Close removes what is on disk.
func (r *Reader) Close() error { return errors.Join(r.sightings.Close(), r.dumped.Close()) }
