package cli

import (
	"context"
	"io"
	"log"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
)

func TestEveryFlagThatNamesAThingRefusesNothing(t *testing.T) {
	ambientCluster(t)
	t.Chdir(t.TempDir())
	t.Setenv("SONOBUOY_RESULTS_DIR", t.TempDir())
	mayBeEmpty := []string{"focus", "skip", "accept", "guard-address", "status-address"}
	for _, command := range newRootCommand(Streams{}).Commands() {
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if !strings.HasPrefix(flag.Value.Type(), "string") || slices.Contains(mayBeEmpty, flag.Name) {
				return
			}
			args := []string{command.Name(), "--" + flag.Name, ""}
			if command.Args != nil && command.Args(command, nil) != nil {
				args = append(args, "absent")
			}
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second) // one that is accepted may run for long
			defer cancel()
			var out strings.Builder
			status := execute(ctx, args, Streams{In: strings.NewReader(""), Out: io.Discard, Err: &out})
			if status != exitBadInput || !strings.Contains(out.String(), "--"+flag.Name+" is empty") {
				t.Errorf("%q: status %d: %s", args, status, &out)
			}
		})
	}
	if status, _, diagnostics := call(t, "", "list", "--focus=", "--skip="); status != exitOK {
		t.Errorf("Sonobuoy's empty selection: status %d: %s", status, diagnostics)
	}
	if status, _, diagnostics := call(t, "", "judge", ""); status != exitBadInput || !strings.Contains(diagnostics, "argument 1 is empty") {
		t.Errorf("an empty argument: status %d: %s", status, diagnostics)
	}
}

func TestHelpKnowsOnlyTheCommands(t *testing.T) {
	for line, want := range map[string]int{"help": exitOK, "help run": exitOK, "help completion bash": exitOK, "help nosuch": exitBadInput, "help run nosuch": exitBadInput} {
		if status, out, diagnostics := call(t, "", strings.Fields(line)...); status != want || strings.Contains(out, "Usage:") != (want == exitOK) {
			t.Errorf("%s: status %d\n%s%s", line, status, out, diagnostics)
		}
	}
}

// stuck stands for any work that does not look at its context.
type stuck struct{ interrupt func() }

func (s stuck) Read([]byte) (int, error) {
	s.interrupt()
	select {}
}

func TestTheFirstInterruptStopsAnyCommand(t *testing.T) {
	for _, line := range []string{"explain -", "judge -", "list -", "audit -", "matrix -", "run -"} {
		ctx, cancel := context.WithCancel(t.Context())
		var out strings.Builder
		ended := make(chan int, 1)
		go func() {
			ended <- execute(ctx, strings.Fields(line), Streams{In: stuck{cancel}, Out: io.Discard, Err: &out})
		}()
		select {
		case status := <-ended:
			if status != exitUnjudged || out.String() != "evictcheck: interrupted\n" {
				t.Errorf("%s: status %d: %s", line, status, &out)
			}
		case <-time.After(20 * time.Second):
			t.Fatalf("%s goes on", line)
		}
	}
}

func TestErrorsHoldNoCredentials(t *testing.T) {
	ambientCluster(t)
	const secret = "n0t-f0r-the-terminal"
	for _, args := range [][]string{
		{"run", "--extender-url", "ftp://me:" + secret + "@localhost/"},
		{"run", "./ctl --token=" + secret},
		{"run", "--controller", "./ctl --password " + secret},
	} {
		if status, _, diagnostics := call(t, "", args...); status != exitBadInput || strings.Contains(diagnostics, secret) {
			t.Errorf("status %d: %s", status, diagnostics)
		}
	}
}

func TestClientGoLogsOnlyIfVerbose(t *testing.T) {
	defer klog.ClearLogger()
	defer log.SetOutput(os.Stderr)
	for _, args := range [][]string{{"judge", "absent"}, {"judge", "absent", "-v"}} {
		var out strings.Builder
		Main(args, Streams{Out: io.Discard, Err: &out})
		klog.Background().Info("throttled")
		if shown := strings.Contains(out.String(), "throttled"); shown != slices.Contains(args, "-v") {
			t.Errorf("%s: %s", args, &out)
		}
	}
}
