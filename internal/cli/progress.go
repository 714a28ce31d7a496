package cli

import (
	"bytes"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/text/plain"
)

// progress shows how a run is going: on a terminal as one line that it keeps
// redrawing, elsewhere as plain lines. What is written to it stays, above that line.
type progress struct {
	out     io.Writer
	live    bool
	started time.Time
	stop    chan struct{}
	ticking sync.WaitGroup

	mu      sync.Mutex
	doing   string
	counts  string
	failed  int
	midLine bool
}

func startProgress(out io.Writer) *progress {
	p := &progress{out: out, live: terminalWidth(out) > 0, started: time.Now(), stop: make(chan struct{})}
	if p.live {
		p.ticking.Go(func() {
			for tick := time.Tick(time.Second); ; {
				select {
				case <-tick:
					p.update(func() {})
				case <-p.stop:
					return
				}
			}
		})
	}
	return p
}

// note says what the run is doing now.
func (p *progress) note(doing string) {
	if r, ok := p.out.(redacting); ok { // Cut to the terminal's width, a secret would not be recognized.
		doing = r.secrets.Text(doing)
	}
	p.update(func() {
		if p.doing = plain.Text(doing); !p.live {
			fmt.Fprintln(p.out, p.doing)
		}
	})
}

func (p *progress) hear(event conformance.Event) {
	if event.Note != "" {
		p.note(event.Note)
	}
	p.update(func() {
		if event.Verdict == judge.Fail {
			p.failed++
		}
		p.counts = fmt.Sprintf("%d of %d judged, %d failed; ", event.Done, event.Total, p.failed)
		if event.Scenario != "" && !p.live {
			fmt.Fprintf(p.out, "[%d/%d] %s %s\n", event.Done, event.Total, event.Verdict, plain.Text(event.Scenario))
		}
	})
}

func (p *progress) Write(text []byte) (n int, err error) {
	p.update(func() {
		n, err = p.out.Write(text)
		p.midLine = !bytes.HasSuffix(text, []byte("\n"))
	})
	return n, err
}

func (p *progress) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	change()
	if p.live && !p.midLine {
		line := []rune(fmt.Sprintf("%4s  %s%s", time.Since(p.started).Round(time.Second), p.counts, p.doing))
		// A line that wraps cannot be erased.
		fmt.Fprint(p.out, string(line[:min(len(line), max(terminalWidth(p.out)-1, 0))]))
	}
}

func (p *progress) erase() {
	if p.live && !p.midLine {
		fmt.Fprint(p.out, "\r\x1b[K")
	}
}

// close leaves the screen to the results.
func (p *progress) close() {
	close(p.stop)
	p.ticking.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	p.live = false
}
