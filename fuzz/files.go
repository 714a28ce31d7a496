package fuzz

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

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
		if catalog.IsScenarioFile(entry.Name()) {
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

// traceScenarios writes what is about to be played to the trace file. A panic in
// a goroutine that the controller started with a bare go statement cannot be
// recovered, and leaves only this behind.
func (c *config) traceScenarios(scenarios []scenario.Scenario) error {
	content, err := scenario.Marshal(scenarios...)
	if err != nil {
		return err
	}
	return os.WriteFile(c.trace, content, 0o644)
}
