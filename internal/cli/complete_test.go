package cli

import (
	"os"
	"strings"
	"testing"
)

func TestCompletion(t *testing.T) {
	ambientCluster(t)
	t.Chdir(t.TempDir())
	if err := os.WriteFile("node-drain.yaml", nil, 0o666); err != nil {
		t.Fatal(err)
	}
	// The last word is cobra's directive: 0 lets the shell fall back on files, and 4 does not.
	for line, want := range map[string]string{
		"explain toleration-sh":     "toleration-shortened toleration-shortened-into-the-past :0",
		"run node-d":                "node-deleted node-drain.yaml :0",
		"run fixtures/":             ":0",
		"run --profile ":            "core strict :4",
		"matrix --output ":          "text markdown html :4",
		"run --replaces daemonset,": "daemonset,taint-eviction daemonset,node-lifecycle daemonset,device-taint-eviction :4",
		"judge --waive ":            "toleration-update taint-change time-added toleration-order overflow retry pod-identity stale-view disruption-budget shutdown-loop recovered-node empty-effect rule-status device-resync replaced-timer flapping-node :4",
		"audit --context ":          "prod :4",
	} {
		_, out, _ := call(t, "", strings.Split("__complete "+line, " ")...)
		if got := strings.Join(strings.Fields(out), " "); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
	if _, out, _ := call(t, "", "__complete", "list", "--focus", ""); !strings.Contains(out, "\nno-collateral\nnode-asks-not-to-be-disrupted\n") {
		t.Errorf("--focus should offer requirements and scenarios:\n%s", out)
	}
}

func TestCompletionRefusesAnUnknownShell(t *testing.T) {
	if status, out, diagnostics := call(t, "", "completion", "tcsh"); status != exitBadInput || out != "" {
		t.Errorf("exit %d: %s%s", status, out, diagnostics)
	}
}
