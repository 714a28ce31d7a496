package fuzz

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/evictcheck/evictcheck/pkg/scenario"
)

const documentBreak = "---\n"

// savedBatches returns what to play before anything is generated: each saved
// scenario alone and then, if its file has several, all of those side by side.
func (c *config) savedBatches() ([][]scenario.Scenario, error) {
	paths, err := c.savedPaths()
	if err != nil {
		return nil, err
	}
	var batches [][]scenario.Scenario
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		scenarios, err := scenario.Read(path, bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		for _, s := range scenarios {
			batches = append(batches, []scenario.Scenario{s})
		}
		if len(scenarios) > 1 {
			batches = append(batches, scenarios)
		}
	}
	return batches, nil
}

func (c *config) savedPaths() ([]string, error) {
	if c.replay != "" {
		return []string{c.replay}, nil
	}
	entries, err := os.ReadDir(c.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var paths []string
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".yaml" {
			paths = append(paths, filepath.Join(c.dir, entry.Name()))
		}
	}
	return paths, err
}

// save names the file after its content, so that it replaces no other counterexample.
func (c *config) save(name string, content []byte) (string, error) {
	sum := sha256.Sum256(content)
	path, err := filepath.Abs(filepath.Join(c.dir, fmt.Sprintf("%s-%x.yaml", name, sum[:4])))
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(c.dir, 0o755); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, content, 0o644)
}

// witness keeps a file of the scenarios in play. A panic in a goroutine that the
// controller started with a bare go statement cannot be recovered, and leaves only this behind.
type witness struct {
	file   *os.File
	buffer bytes.Buffer
}

// newWitness returns nil if there is nowhere to write, which is no reason to stop the test.
func newWitness(t *testing.T, c *config) *witness {
	file, err := os.CreateTemp("", "evictcheck-playing-*.yaml")
	if err != nil {
		t.Logf("keeping no file of the scenarios in play: %v", err)
		return nil
	}
	// What goes through t.Log is lost when the process dies.
	fmt.Fprintf(os.Stderr, "evictcheck: if %s crashes, the scenarios in play are in %s; replay them one by one with %s=FILE\n", c.test, file.Name(), replayVariable)
	return &witness{file: file}
}

func (w *witness) note(scenarios []scenario.Scenario) {
	w.buffer.Reset()
	for _, s := range scenarios {
		w.buffer.WriteString(documentBreak)
		_ = json.NewEncoder(&w.buffer).Encode(s)
	}
	// A failed write costs only the hint.
	_, _ = w.file.WriteAt(w.buffer.Bytes(), 0)
	_ = w.file.Truncate(int64(w.buffer.Len()))
}

func (w *witness) dismiss() {
	_ = w.file.Close()
	_ = os.Remove(w.file.Name())
}
