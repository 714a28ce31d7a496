package report

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/evictcheck/evictcheck/internal/text/plain"
)

// The files that [Report.WriteDir] writes.
const (
	JSONFile  = "report.json"
	JUnitFile = "junit.xml"
	HTMLFile  = "report.html"
	// LogFile is there only if a scenario failed, and the harness sees the subject's log.
	LogFile = "subject.log"
)

// WriteDir writes the report in every stored format, making dir if need be. One
// file that cannot be written does not stop the others.
func (r *Report) WriteDir(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("cannot write reports: %w", err)
	}
	return errors.Join(
		WriteFile(filepath.Join(dir, JSONFile), r.WriteJSON),
		WriteFile(filepath.Join(dir, JUnitFile), r.WriteJUnit),
		WriteFile(filepath.Join(dir, HTMLFile), r.WriteHTML),
		r.writeLog(filepath.Join(dir, LogFile)),
	)
}

func (r *Report) writeLog(path string) error {
	var text bytes.Buffer
	for _, s := range r.Scenarios {
		if s.Log != "" {
			fmt.Fprintf(&text, "=== %s\n%s\n", plain.Text(s.Name), plain.Lines(s.Log))
		}
	}
	if text.Len() == 0 {
		return Remove(path)
	}
	return WriteFile(path, func(w io.Writer) error {
		_, err := text.WriteTo(w)
		return err
	})
}

// ClearDir removes an earlier run's report from dir, so that it cannot pass for that of a
// run which never writes one. It spares the JSON file if one of the inputs is that file, or dir.
func ClearDir(dir string, inputs ...string) error {
	problems := []error{Remove(filepath.Join(dir, JUnitFile)), Remove(filepath.Join(dir, HTMLFile)), Remove(filepath.Join(dir, LogFile))}
	if !slices.ContainsFunc(inputs, func(input string) bool { return IsIn(input, dir) }) {
		problems = append(problems, Remove(filepath.Join(dir, JSONFile)))
	}
	return errors.Join(problems...)
}

// IsIn reports whether a path names the report that dir holds.
func IsIn(path, dir string) bool {
	return sameFile(path, filepath.Join(dir, JSONFile)) || sameFile(path, dir)
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// Remove removes a file that an earlier run may have written.
func Remove(path string) error {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		return fmt.Errorf("cannot write reports: %w", err)
	}
	return nil
}

// MakeDir makes dir if need be, and shows before a run that reports can be written there.
func MakeDir(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("cannot write reports: %w", err)
	}
	trial, err := os.CreateTemp(dir, ".evictcheck-")
	if err != nil {
		return fmt.Errorf("cannot write reports in %s: %w", dir, errors.Unwrap(err))
	}
	return errors.Join(trial.Close(), os.Remove(trial.Name()))
}

// WriteFile replaces a file atomically: a reader finds the old content or the new, never a part.
func WriteFile(path string, write func(io.Writer) error) error {
	var content bytes.Buffer
	err := write(&content)
	if err == nil {
		err = replace(path, content.Bytes())
	}
	if err == nil {
		return nil
	}
	// The temporary file's name would only confuse.
	if onPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = onPath.Err
	} else if onLink, ok := errors.AsType[*os.LinkError](err); ok {
		err = onLink.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

func replace(path string, content []byte) error {
	// os.CreateTemp would ignore the umask and hide the report from other users.
	temporary := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+"."+rand.Text())
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(temporary)
	defer file.Close()
	if _, err := file.Write(content); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}
