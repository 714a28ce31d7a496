package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/fuzzing/hunt"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

func TestFuzzRefusesBadInputBeforeItStartsAnything(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for want, args := range map[string][]string{
		"plane of its own":           {"--target", "cluster"},
		"--stretch is 0":             {"--stretch", "0"},
		"cannot run in virtual time": {"--target", "sim", "--controller-cmd", "./evictor"},
		"have no driver":             {"--target", "kind", "--devices"},
		"pass the saved files":       {"--kubeconfig", file},
		"restarts the subject":       {"--context", "production"},
		"--duration is -1s":          {"--duration", "-1s"},
		"--wave is 0":                {"--wave", "0"},
		"--wave is 601":              {"--wave", "601"},
		"--subject-qps is NaN":       {"--subject-qps", "NaN"},
		"not a directory":            {"--out", filepath.Join(file, "findings")},
		"unknown requirement":        {"--waive", "retries"},
	} {
		var log strings.Builder
		command := newFuzzCommand(Streams{Out: &log, Err: &log})
		command.SilenceErrors, command.SilenceUsage = true, true
		command.SetArgs(args)
		if err := command.Execute(); statusOf(err) != exitBadInput || !strings.Contains(err.Error(), want) || log.Len() > 0 {
			t.Errorf("%q: got %v and %q, want %q", args, err, &log, want)
		}
	}
}

func TestFuzzPrintsACommandThatReplaysAgainstTheSameSubject(t *testing.T) {
	var f fuzzFlags
	command := &cobra.Command{}
	f.add(command)
	err := command.ParseFlags([]string{
		"--seed=7", "-o", "json", "--controller-cmd", "./evictor --name 'a b'", "--profile=strict", "--waive=retry", "--waive=overflow",
	})
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	found := hunt.Result{Counterexamples: []hunt.Counterexample{
		{Cause: hunt.Cause{Requirement: oracle.Cancellation}, Confirmed: true, File: "-out/a.yaml"},
	}}
	if err := f.deliver(found, Streams{Out: &out}, nil); statusOf(err) != exitFailed {
		t.Errorf("got %v", err)
	}
	var printed hunt.Result
	if err := json.Unmarshal([]byte(out.String()), &printed); err != nil {
		t.Fatal(err)
	}
	const want = `evictcheck run --controller-cmd './evictor --name '\''a b'\''' --profile strict --waive retry,overflow ./-out/a.yaml`
	if got := printed.Counterexamples[0].Replay; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if err := newRunCommand(Streams{}).ParseFlags(f.replay("a.yaml")[2:]); err != nil {
		t.Errorf("run does not take it: %v", err)
	}
}

func TestFuzzOnSimFindsKubernetesFaultsAndEachCommandReplaysItsOwn(t *testing.T) {
	hunting := []string{"fuzz", "--target=sim", "--seed=1", "--duration=0", "--wave=120", "-o", "json", "--out", t.TempDir()}
	if status, out, _ := call(t, "", hunting...); status != 0 {
		t.Errorf("under core it exits with %d:\n%s", status, out)
	}
	status, out, diagnostics := call(t, "", append(hunting, "--require=toleration-order,overflow")...)
	var found hunt.Result
	if err := json.Unmarshal([]byte(out), &found); err != nil || status != exitFailed || len(found.Counterexamples) != 2 {
		t.Fatalf("status %d, %v:\n%s%s", status, err, out, diagnostics)
	}
	for _, c := range found.Counterexamples {
		if status, out, _ := call(t, "", strings.Fields(c.Replay)[1:]...); status != exitFailed || !strings.Contains(out, "["+string(c.Requirement)+"]") {
			t.Errorf("%s exits with %d:\n%s", c.Replay, status, out)
		}
	}
}
