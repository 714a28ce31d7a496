package matrix

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/report/reporttest"
)

func saved(subject, version string, entries ...report.Entry) *report.Report {
	run := reporttest.Run("core")
	run.Info.Components.TaintEviction, run.Info.KubernetesVersion = subject, version
	return report.New(run, entries)
}

func core(reports ...*report.Report) Matrix {
	return FromReports(reports, "core", reporttest.Run("core").Waivers)
}

func formats(t *testing.T, m Matrix) map[string]string {
	t.Helper()
	out := map[string]string{}
	for name, write := range map[string]func(io.Writer) error{
		"text":     func(w io.Writer) error { return m.WriteText(w, report.TextOptions{}) },
		"markdown": m.WriteMarkdown,
		"html":     m.WriteHTML,
	} {
		var b bytes.Buffer
		if err := write(&b); err != nil {
			t.Fatal(err)
		}
		out[name] = b.String()
	}
	return out
}

var (
	old       = saved("kubernetes", "v1.18.8", reporttest.Early("early"), reporttest.Stale("stale"))
	current   = saved("kubernetes", "v1.34.3", reporttest.Stale("stale"), reporttest.Skipped("x", "no restarts"), reporttest.Skipped("y", "no restarts"))
	doubtful  = saved("kubernetes", "v1.34.3", reporttest.Doubted("doubted", "the watch broke"))
	reference = saved("reference", "v1.34.3", reporttest.OnTime("stale"))
)

func TestExitStatus(t *testing.T) {
	absent := Column{Title: "1.20.1", Err: errors.New("no binaries")}
	for name, c := range map[string]struct {
		matrix Matrix
		want   int
	}{
		"a release may break an extended requirement": {core(current, reference), 0},
		"the reference may not":                       {core(current, saved("reference", "v1.34.3", reporttest.Stale("stale"))), 1},
		"nor a release a core one":                    {core(doubtful, old, reference), 1},
		"inconclusive":                                {core(doubtful, reference), 3},
		"a column did not run":                        {Matrix{append(core(reference).Columns, absent)}, 3},
	} {
		if got := c.matrix.ExitStatus(); got != c.want {
			t.Errorf("%s: exit %d, want %d", name, got, c.want)
		}
	}
}

func TestFormats(t *testing.T) {
	m := core(old, current, current, reference)
	m.Columns = append(m.Columns, Column{Title: "1.20.1", Err: errors.New("no binaries")})
	own := map[string][]string{
		"text": {
			"toleration-update      extended  broken but waived  broken but waived  broken but waived  kept        not tested\n",
			"toleration-update  stale, on 1.34.3 #2\n      nginx was evicted at 21.2s",
			"toleration-seconds  early, on 1.18.8\n",
			"1.18.8  keeps 2 of 3 core and 0 of 1 extended requirements; 23 not tested\n",
		},
		"markdown": {
			"| requirement | level | 1.18.8 | 1.34.3 | 1.34.3 #2 | reference | 1.20.1 |\n|---|---|---|---|---|---|---|\n",
			"| `toleration-seconds` | core | **broken** |",
		},
		"html": {"<th>1.18.8</th>", "✗ broken", "△ broken but waived"},
	}
	for name, out := range formats(t, m) {
		for _, want := range append(own[name], "not Kubernetes conformance", "skipped x, y: no restarts", "did not run: no binaries", "profile strict", "slack 1.5s") {
			if !strings.Contains(out, want) {
				t.Errorf("%s lacks %q:\n%s", name, want, out)
			}
		}
	}
}

func TestExampleComesFromTheColumnThatFails(t *testing.T) {
	examples := core(saved("reference", "v1.34.3", reporttest.Stale("stale")), current).examples()
	if len(examples) != 1 || examples[0].Column != Reference || examples[0].Waived {
		t.Errorf("got %+v", examples)
	}
}

func TestMarkupStaysText(t *testing.T) {
	for name, out := range formats(t, core(reporttest.WithMarkup())) {
		live := []string{"\x1b", "\u009b", "\u202e", "\x00"}
		if name != "text" {
			live = append(live, "<script", "<img", "</title></text>")
		}
		if name == "markdown" {
			live = append(live, "`a`", "-- |")
		}
		for _, text := range live {
			if strings.Contains(out, text) {
				t.Errorf("%s holds %q", name, text)
			}
		}
	}
}

func TestRunKeepsOrderAndLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job := func(title string, takes time.Duration, err error) Job {
			return Job{title, func(context.Context) (*report.Report, error) {
				time.Sleep(takes)
				return nil, err
			}}
		}
		start := time.Now()
		m := Run(t.Context(), []Job{job("a", 3*time.Second, nil), job("b", 2*time.Second, io.EOF), job("c", 2*time.Second, nil)}, 2)
		if took := time.Since(start); took != 4*time.Second {
			t.Errorf("two at a time take 4s, not %s", took)
		}
		if c := m.Columns; c[0].Title+c[1].Title+c[2].Title != "abc" || c[1].Err == nil || c[2].Err != nil {
			t.Errorf("got %+v", c)
		}
	})
}

func TestRunStartsNothingOnceCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var started atomic.Int32
	job := Job{Run: func(context.Context) (*report.Report, error) {
		started.Add(1)
		cancel()
		return reference, nil
	}}
	if m := Run(ctx, []Job{job, job}, 1); started.Load() != 1 || m.ExitStatus() != 3 {
		t.Errorf("%d started, exit %d", started.Load(), m.ExitStatus())
	}
}
