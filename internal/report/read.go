package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/text/textfile"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// maxSize bounds a report that is read, in bytes.
const maxSize = 128 << 20

// maxWork leaves room for what a run adds to a scenario on paper.
const maxWork = 2 * judge.MaxWork

// ReadFile reads a saved report: a JSON file, or a directory that [Report.WriteDir] wrote.
func ReadFile(path string) (*Report, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, JSONFile)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Read(path, file)
}

// Read reads what [Report.WriteJSON] wrote, with the verdicts as they were saved. Errors start with name.
func Read(name string, r io.Reader) (*Report, error) {
	data, err := io.ReadAll(io.LimitReader(textfile.NewReader(r), maxSize+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, err)
	case len(data) > maxSize:
		return nil, fmt.Errorf("%s: a report may be at most %d MiB", name, maxSize>>20)
	case len(bytes.TrimSpace(data)) == 0:
		return nil, fmt.Errorf("%s: the file is empty; %s", name, howToMake)
	}
	// The header goes first: a later version may have changed any other field.
	var h header
	if err := json.Unmarshal(data, &h); err != nil {
		return nil, locate(name, data, err)
	}
	if h.Kind != documentKind {
		return nil, fmt.Errorf("%s: not an evictcheck report; %s", name, howToMake)
	}
	if h.APIVersion != apiVersion {
		return nil, fmt.Errorf("%s: apiVersion is %q, and this evictcheck reads %q", name, h.APIVersion, apiVersion)
	}
	var report Report
	if err := json.Unmarshal(data, &report); err != nil {
		return nil, locate(name, data, err)
	}
	if err := report.validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &report, nil
}

const howToMake = "make one with evictcheck run --output json, or --report-dir"

func locate(name string, data []byte, err error) error {
	at := func(offset int64) string {
		before := data[:min(max(offset-1, 0), int64(len(data)))]
		return fmt.Sprintf("%s:%d:%d", name, bytes.Count(before, []byte("\n"))+1, len(before)-bytes.LastIndexByte(before, '\n'))
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		if int(syntax.Offset) == len(data) && strings.Contains(err.Error(), "character ' '") {
			err = errors.New("unexpected end of JSON input") // What is cut off within a number is reported as a space.
		}
		return fmt.Errorf("%s: not a JSON report: %w", at(syntax.Offset), err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mismatch.Field == "" {
			return fmt.Errorf("%s: not an evictcheck report; %s", name, howToMake)
		}
		return fmt.Errorf("%s: %s cannot be this %s", at(mismatch.Offset), mismatch.Field, mismatch.Value)
	}
	return fmt.Errorf("%s: %w", name, err)
}

func (r *Report) validate() error {
	if _, err := judge.NewWaivers(r.Profile, r.Waived, nil); err != nil {
		return err
	}
	if r.Stretch < 0 || r.Stretch > scenario.MaxStretch {
		return fmt.Errorf("stretch is %d; it must be from 1 to %d", r.Stretch, scenario.MaxStretch)
	}
	work := 0
	for i, s := range r.Scenarios {
		err := s.validate()
		if err == nil && s.History != nil {
			if work += judge.Work(*s.History); work > maxWork {
				err = judge.TooMuchWork(work, maxWork)
			}
		}
		if err != nil {
			return fmt.Errorf("scenario %d (%q): %w", i+1, s.Name, err)
		}
	}
	return nil
}

func (s Result) validate() error {
	if _, known := verdictLabels[s.Verdict]; !known {
		return fmt.Errorf("unknown verdict %q", s.Verdict)
	}
	if s.History == nil {
		if s.Verdict != judge.Skipped {
			return fmt.Errorf("the verdict is %s, but there is no history", s.Verdict)
		}
		return nil
	}
	for _, id := range slices.Concat(s.History.About, s.Exercised, s.Broke()) {
		if _, err := oracle.ParseRequirement(string(id)); err != nil {
			return err
		}
	}
	if stretch := s.History.Conditions.Stretch; stretch < 0 || stretch > scenario.MaxStretch {
		return fmt.Errorf("conditions.stretch is %d; it must be from 0 to %d", stretch, scenario.MaxStretch)
	}
	for _, pod := range s.History.Pods {
		if len(pod.Versions) == 0 {
			return fmt.Errorf("pod %q has no versions in the history", pod.Label)
		}
	}
	return nil
}
