package sonobuoy

import (
	"bytes"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/text/plain"
	"github.com/evictcheck/evictcheck/internal/text/redact"
)

// update is Sonobuoy's ProgressUpdate. Each one replaces the last.
type update struct {
	Message   string   `json:"msg"`
	Total     int      `json:"total"`
	Completed int      `json:"completed"`
	Failures  []string `json:"failures,omitempty"`
	Errors    []string `json:"errors,omitempty"`
}

// tally counts as Sonobuoy does: it shows Completed as passed, and what is
// neither completed nor a failure as remaining.
type tally struct {
	passed, skipped int
	failures        []string
}

func (t *tally) count(scenario string, verdict judge.Verdict) {
	switch verdict {
	case judge.Pass, judge.Waived:
		t.passed++
	case judge.Skipped:
		t.skipped++
	case judge.Fail, judge.Inconclusive:
		t.failures = append(t.failures, plain.Text(scenario))
	}
}

func (t *tally) of(total int) update {
	return update{Total: total - t.skipped, Completed: t.passed, Failures: t.failures}
}

func finalUpdate(r *report.Report) update {
	var all tally
	for _, s := range r.Scenarios {
		all.count(s.Name, s.Verdict)
	}
	u := all.of(len(r.Scenarios))
	u.Message = r.Totals().String()
	return u
}

// relay posts updates in the background and skips those that it cannot keep
// up with, because a slow worker must not delay a scenario's steps.
type relay struct {
	mu     sync.Mutex
	closed bool
	latest chan update
	idle   chan struct{}
}

func newRelay(url string) *relay {
	r := &relay{latest: make(chan update, 1), idle: make(chan struct{})}
	client := &http.Client{Timeout: 5 * time.Second}
	go func() {
		defer close(r.idle)
		for u := range r.latest {
			u.Message = plain.Text(redact.New().Text(u.Message))
			body, err := json.Marshal(u)
			if err != nil || url == "" {
				continue
			}
			// Progress is a courtesy: the worker may not be listening yet.
			if reply, err := client.Post(url, "application/json", bytes.NewReader(body)); err == nil {
				reply.Body.Close()
			}
		}
	}()
	return r
}

func (r *relay) send(u update) { r.put(u, false) }

// close returns once the last update has been posted.
func (r *relay) close(last update) {
	r.put(last, true)
	<-r.idle
}

func (r *relay) put(u update, last bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return
	}
	select {
	case <-r.latest:
	default:
	}
	r.latest <- u
	if last {
		r.closed = true
		close(r.latest)
	}
}
