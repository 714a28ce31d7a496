// Package sonobuoy keeps a plugin's side of the contract with Sonobuoy's worker:
// progress updates over loopback, then one archive of results, named by a file called done.
package sonobuoy

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/text/redact"
)

// Sonobuoy sets these in a plugin's container.
const (
	resultsVariable  = "SONOBUOY_RESULTS_DIR"
	progressVariable = "SONOBUOY_PROGRESS_PORT"
)

const (
	archiveFile = "evictcheck.tar.gz"
	doneFile    = "done"
)

// Plugin is one run under Sonobuoy. It ends with Finish or Abort.
type Plugin struct {
	dir      string
	progress *relay
	soFar    tally
}

// FromEnvironment finds Sonobuoy's worker. Without a progress port, updates go nowhere.
func FromEnvironment() (*Plugin, error) {
	dir := os.Getenv(resultsVariable)
	if dir == "" {
		return nil, fmt.Errorf("%s is not set; outside Sonobuoy, use evictcheck run --target cluster", resultsVariable)
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o777)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", resultsVariable, err)
	}
	url := ""
	if port := os.Getenv(progressVariable); port != "" {
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return nil, fmt.Errorf("%s is %q, which is not a port", progressVariable, port)
		}
		url = "http://127.0.0.1:" + port + "/progress"
	}
	return &Plugin{dir: dir, progress: newRelay(url)}, nil
}

// Hear tells Sonobuoy how far the run is. It takes one event at a time, and never blocks.
func (p *Plugin) Hear(event conformance.Event) {
	p.soFar.count(event.Scenario, event.Verdict)
	u := p.soFar.of(event.Total)
	u.Message = cmp.Or(event.Note, fmt.Sprintf("%d of %d judged", event.Done, event.Total))
	p.progress.send(u)
}

// troubleFile is a second JUnit file, for what went wrong beside the scenarios.
const troubleFile = "trouble.xml"

// Finish hands over the report in every format. Any trouble, such as a failed clean-up, is one more failed test.
func (p *Plugin) Finish(r *report.Report, run report.Run, trouble error) error {
	p.progress.close(finalUpdate(r))
	files := []file{{report.JUnitFile, r.WriteJUnit}, {report.JSONFile, r.WriteJSON}, {report.HTMLFile, r.WriteHTML}}
	if trouble != nil {
		files = append(files, file{troubleFile, func(w io.Writer) error { return report.WriteJUnitError(w, run, trouble) }})
	}
	return p.handOver(files...)
}

// Abort hands over the error as a failed test, so that Sonobuoy neither waits for its timeout nor reports a success.
func (p *Plugin) Abort(run report.Run, cause error) error {
	p.progress.close(update{Message: "could not run", Errors: []string{redact.New(run.Command...).Text(cause.Error())}})
	return p.handOver(file{report.JUnitFile, func(w io.Writer) error { return report.WriteJUnitError(w, run, cause) }})
}

type file struct {
	name  string
	write func(io.Writer) error
}

// handOver writes done last, and atomically: the worker sends what it names as soon as it exists.
func (p *Plugin) handOver(files ...file) error {
	archive := filepath.Join(p.dir, archiveFile)
	if err := report.WriteFile(archive, func(w io.Writer) error { return pack(w, files) }); err != nil {
		return err
	}
	return report.WriteFile(filepath.Join(p.dir, doneFile), func(w io.Writer) error {
		_, err := io.WriteString(w, archive)
		return err
	})
}

func pack(w io.Writer, files []file) error {
	zipped := gzip.NewWriter(w)
	archive := tar.NewWriter(zipped)
	for _, f := range files {
		var content bytes.Buffer
		if err := f.write(&content); err != nil {
			return err
		}
		if err := archive.WriteHeader(&tar.Header{Name: f.name, Mode: 0o644, Size: int64(content.Len()), ModTime: time.Now()}); err != nil {
			return err
		}
		if _, err := content.WriteTo(archive); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), zipped.Close())
}
