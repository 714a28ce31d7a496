package sonobuoy

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/report/reporttest"
)

func start(t *testing.T, port string) *Plugin {
	t.Helper()
	t.Setenv(resultsVariable, t.TempDir())
	t.Setenv(progressVariable, port)
	p, err := FromEnvironment()
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// collect does what the worker does: it reads done, and unpacks what that names.
func collect(t *testing.T) map[string]string {
	t.Helper()
	path, err := os.ReadFile(filepath.Join(os.Getenv(resultsVariable), "done"))
	if err != nil || !filepath.IsAbs(string(path)) || !strings.HasSuffix(string(path), ".tar.gz") {
		t.Fatalf("done holds %q: %v", path, err)
	}
	file, err := os.Open(string(path))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	archive := tar.NewReader(unzipped)
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		content, _ := io.ReadAll(archive)
		files[header.Name] = string(content)
	}
	return files
}

func TestProgressAndResults(t *testing.T) {
	posts, release := make(chan string, 10), make(chan struct{})
	worker := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- r.Method + " " + r.URL.Path + " " + string(body)
		<-release
	}))
	defer worker.Close()
	p := start(t, worker.URL[strings.LastIndex(worker.URL, ":")+1:])

	p.Hear(conformance.Event{Scenario: "a", Verdict: judge.Pass, Done: 1, Total: 5})
	if got, want := <-posts, `POST /progress {"msg":"1 of 5 judged","total":5,"completed":1}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for range 100 {
		p.Hear(conformance.Event{Note: "while the worker hangs", Total: 5})
	}
	close(release)
	if err := p.Finish(reporttest.EveryVerdict(), report.Run{}, nil); err != nil {
		t.Fatal(err)
	}
	var last string
	for len(posts) > 0 {
		last = <-posts
	}
	if want := `"total":4,"completed":2,"failures":["early","doubted"]}`; !strings.HasSuffix(last, want) {
		t.Errorf("the last update is %s", last)
	}

	files := collect(t)
	if _, err := report.Read("archive", strings.NewReader(files["report.json"])); err != nil {
		t.Error(err)
	}
	if !strings.Contains(files["junit.xml"], `failures="1"`) || !strings.Contains(files["report.html"], "<svg") {
		t.Errorf("the archive holds %v", files)
	}
}

func TestAbortStillHandsOver(t *testing.T) {
	if err := start(t, "").Abort(reporttest.Run("core"), errors.New("https://me:hunter22@localhost: forbidden")); err != nil {
		t.Fatal(err)
	}
	if junit := collect(t)["junit.xml"]; !strings.Contains(junit, `<error message="https://REDACTED@localhost: forbidden"`) {
		t.Errorf("got %s", junit)
	}
}

func TestTroubleAfterTheRunIsAFailedTest(t *testing.T) {
	if err := start(t, "").Finish(reporttest.EveryVerdict(), reporttest.Run("core"), errors.New("cleaning up: forbidden")); err != nil {
		t.Fatal(err)
	}
	if junit := collect(t)[troubleFile]; !strings.Contains(junit, `<error message="cleaning up: forbidden"`) {
		t.Errorf("got %s", junit)
	}
}

func TestBadEnvironment(t *testing.T) {
	for want, values := range map[string][2]string{"is not set": {"", ""}, "not a port": {t.TempDir(), "80/x"}} {
		t.Setenv(resultsVariable, values[0])
		t.Setenv(progressVariable, values[1])
		if _, err := FromEnvironment(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
