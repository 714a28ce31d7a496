package cluster_test

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/evictcheck/evictcheck/internal/cli"
	"github.com/evictcheck/evictcheck/internal/report"
)

const (
	// asProgram makes the test binary be evictcheck, so that tests can send it real signals.
	asProgram = "EVICTCHECK_TEST_AS_PROGRAM"
	// patience is only ever spent by a test that fails.
	patience = 3 * time.Minute
)

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		os.Exit(cli.Main(os.Args[1:], cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never saw that %s", what)
		}
	}
}

// program is a running evictcheck.
type program struct {
	*exec.Cmd
	t *testing.T

	mu      sync.Mutex
	printed strings.Builder
}

func evictcheck(t *testing.T, args ...string) *program {
	t.Helper()
	p := &program{Cmd: exec.CommandContext(t.Context(), os.Args[0], args...), t: t}
	// Whatever goes wrong, it must not find the developer's own cluster.
	p.Env = append(os.Environ(), asProgram+"=1", "KUBECONFIG="+os.DevNull, "KUBERNETES_SERVICE_HOST=")
	p.Stdout, p.Stderr = p, p
	must(t, p.Start())
	return p
}

func (p *program) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.printed.Write(text)
}

func (p *program) output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.printed.String()
}

func (p *program) awaitOutput(words string) {
	p.t.Helper()
	eventually(p.t, "it printed "+words, func() bool { return strings.Contains(p.output(), words) })
}

func (p *program) status() int {
	_ = p.Wait() // The status says how it ended.
	return p.ProcessState.ExitCode()
}

// ends waits for that status, and for output with all those phrases.
func (p *program) ends(status int, phrases ...string) {
	p.t.Helper()
	if got := p.status(); got != status {
		p.t.Fatalf("%q: exit status %d, want %d:\n%s", p.Args[1:], got, status, p.output())
	}
	for _, phrase := range phrases {
		if !strings.Contains(p.output(), phrase) {
			p.t.Errorf("%q did not print %q:\n%s", p.Args[1:], phrase, p.output())
		}
	}
}

func readReport(t *testing.T, dir string) *report.Report {
	t.Helper()
	saved, err := report.ReadFile(dir)
	must(t, err)
	return saved
}
