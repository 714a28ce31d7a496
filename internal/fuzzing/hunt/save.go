package hunt

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/text/plain"
)

// CheckDir reports whether counterexamples could be saved in dir, and leaves nothing behind.
func CheckDir(dir string) error {
	for {
		probe, err := os.CreateTemp(dir, ".evictcheck-")
		if err == nil {
			return errors.Join(probe.Close(), os.Remove(probe.Name()))
		}
		if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
			dir = parent
			continue
		}
		return fmt.Errorf("cannot write in %s: %w", dir, errors.Unwrap(err))
	}
}

// save makes the folder hold the counterexamples that would be reported now.
func (h *hunt) save() (err error) {
	if h.Dir == "" {
		return nil
	}
	chosen := slices.DeleteFunc(h.chosen(), func(c *Counterexample) bool { return len(c.Scenarios) == 0 })
	for _, c := range h.cases {
		if !slices.Contains(chosen, c) {
			err = errors.Join(err, c.unsave())
		}
	}
	for _, c := range chosen {
		err = errors.Join(err, h.write(c))
	}
	return err
}

// write saves a counterexample over its own earlier version, but never over another run's.
func (h *hunt) write(c *Counterexample) error {
	name := fmt.Sprintf("%s-seed-%d", c.Cause, h.Seed)
	var err error
	if !strings.HasPrefix(filepath.Base(c.File), name) {
		if err := c.unsave(); err != nil {
			return err
		}
		if c.File, err = claim(h.Dir, name); err != nil {
			return fmt.Errorf("saving %s: %w", name, err)
		}
	}
	scenarios := c.Scenarios
	if len(scenarios) == 1 {
		s := scenarios[0]
		// Named after its file, it can be replayed along with the rest of the folder.
		s.Name, s.Description = strings.TrimSuffix(filepath.Base(c.File), ".yaml"), plain.Text(c.Message)
		if c.Symptom == Crash {
			// A log may hold what should not be passed around.
			s.Description = "The subject crashed."
		}
		scenarios = []scenario.Scenario{s}
	}
	text, err := scenario.Marshal(scenarios...)
	if err == nil {
		err = report.WriteFile(c.File, func(w io.Writer) error {
			_, err := w.Write(text)
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("saving %s: %w", name, err)
	}
	if !bytes.Equal(text, c.saved) && c.Confirmed && len(scenarios) == 1 {
		h.tell("saved %s (%d steps)", c.File, len(scenarios[0].Steps))
	}
	c.saved = text
	return nil
}

// unsave removes the file of a counterexample that has another cause now, or that another stands for.
func (c *Counterexample) unsave() error {
	file := c.File
	if c.File = ""; file == "" {
		return nil
	}
	return os.Remove(file)
}

// claim creates the first of name.yaml, name-2.yaml and so on that does not exist.
func claim(dir, name string) (string, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	path := filepath.Join(dir, name+".yaml")
	for n := 2; ; n++ {
		file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
		if err == nil {
			return path, file.Close()
		}
		if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
		path = filepath.Join(dir, fmt.Sprintf("%s-%d.yaml", name, n))
	}
}
