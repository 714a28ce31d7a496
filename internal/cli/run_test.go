package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const drainScenario = `apiVersion: evictcheck/v1
name: drain
steps:
  - at: 0s
    createPod:
      name: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 2}
  - at: 1s
    taint: {key: drain, effect: NoExecute}
until: 4s
expect:
  web: 3s
`

// call runs a command line with that on standard input.
func call(t *testing.T, stdin string, args ...string) (status int, out, diagnostics string) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	status = execute(t.Context(), args, Streams{In: strings.NewReader(stdin), Out: &stdout, Err: &stderr})
	return status, stdout.String(), stderr.String()
}

func TestBadInputIsRefusedBeforeAnythingStarts(t *testing.T) {
	t.Setenv("KUBEBUILDER_ASSETS", filepath.Join(t.TempDir(), "never-looked-at"))
	changed := func(old, replacement string) string { return strings.Replace(drainScenario, old, replacement, 1) }
	withStep := func(step string) string { return changed("until:", "  - {"+step+"}\nuntil:") }
	for _, c := range []struct{ flags, stdin, want string }{
		{"", changed("tolerationSeconds", "tolerationSecond"), "<stdin>:8:"},
		{"", changed("taint:", "taints:"), "<stdin>:10:"},
		{"", withStep("at: 2s, deletePod: {pod: db}"), "<stdin>:11:"},
		{"", withStep("at: 9s, deletePod: {pod: web}"), "<stdin>:11:"},
		{"", withStep("at: 2s, setTolerations: {pod: web, tolerations: []}"), "<stdin>:11:"},
		{"", drainScenario + "requirements: [retries]\n", `<stdin>:14:16: unknown requirement "retries"`},
		{"", drainScenario + "requirements: [retry]\n", "<stdin>:14:16: the steps do not test retry"},
		{"", changed("web: 3s", "web: 2s"), "<stdin>:13:3: expect says 2s for web, but the rule gives 3s"},
		{"", changed("web: 3s", "web: kept"), "expect says kept for web, but the rule gives 3s"},
		{"absent.yaml", drainScenario, "absent.yaml: no such file"},
		{"--require retries", drainScenario, `unknown requirement "retries"`},
		{"--waive retry --require retry", drainScenario, "both waived and required"},
		{"--profile lax", drainScenario, "use core or strict"},
		{"--focus (", drainScenario, "--focus: error parsing"},
		{"--slack -1s", drainScenario, "--slack is -1s"},
		{"--kubernetes-version 1.17.0", drainScenario, "1.18"},
		{"--controller reference --controller-cmd true", drainScenario, "controller-cmd"},
		{"--controller-cmd=", drainScenario, "--controller-cmd is empty"},
		{"--replaces daemonset", drainScenario, "needs that flag"},
		{"--controller-cmd true --replaces scheduler", drainScenario, `cannot replace "scheduler"`},
		{"--controller-manager absent", drainScenario, "--controller-manager:"},
	} {
		status, out, diagnostics := call(t, c.stdin, append([]string{"run", "-"}, strings.Fields(c.flags)...)...)
		if status != exitBadInput || out != "" || !strings.Contains(diagnostics, c.want) || strings.Contains(diagnostics, "never-looked-at") {
			t.Errorf("want %q: got status %d, output %q and\n%s", c.want, status, out, diagnostics)
		}
	}
}

func TestSelectingNothingIsNotSuccess(t *testing.T) {
	if status, _, diagnostics := call(t, "", "run", "--focus", "no-such-scenario"); status != exitBadInput {
		t.Errorf("status %d: %s", status, diagnostics)
	}
}

func TestABadNumberIsRefusedInPlainWords(t *testing.T) {
	if status, _, diagnostics := call(t, "", "run", "--stretch", "0.1"); status != exitBadInput || !strings.Contains(diagnostics, `--stretch is "0.1"; it must be a whole number`) {
		t.Errorf("status %d: %s", status, diagnostics)
	}
}

func TestListReadsFoldersAsPeopleKeepThem(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "my scenarios")
	for path, name := range map[string]string{"a.yaml": "a", "deep/B.YML": "b", ".git/c.yaml": "c", "._a.yaml": "d", "notes.txt": "e"} {
		path = filepath.Join(dir, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.Replace(drainScenario, "name: drain", "name: "+name, 1)), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	status, out, diagnostics := call(t, "", "list", "-o", "json", dir, filepath.Join(dir, "a.yaml"))
	var listed struct{ Scenarios []listedScenario }
	if err := json.Unmarshal([]byte(out), &listed); err != nil || status != exitOK {
		t.Fatalf("status %d, %v: %s", status, err, diagnostics)
	}
	if len(listed.Scenarios) != 2 || listed.Scenarios[0].Name != "a" || listed.Scenarios[1].Name != "b" {
		t.Errorf("listed %+v", listed.Scenarios)
	}

	status, _, diagnostics = call(t, strings.Replace(drainScenario, "name: drain", "name: a", 1), "list", dir, "-")
	if status != exitBadInput || !strings.Contains(diagnostics, `the name "a" is already used at `+filepath.Join(dir, "a.yaml")) {
		t.Errorf("a name used twice: status %d, %s", status, diagnostics)
	}
}

func TestANameStandsForABuiltInScenarioUnlessAFileHasIt(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("matching", []byte(drainScenario), 0o644); err != nil {
		t.Fatal(err)
	}
	status, out, diagnostics := call(t, "", "list", "shutdown-loop", "matching", "shutdown-loop")
	var names []string
	for line := range strings.Lines(out) {
		names = append(names, strings.Fields(line)[0])
	}
	if status != exitOK || strings.Join(names, " ") != "SCENARIO shutdown-loop drain" {
		t.Errorf("status %d:\n%s%s", status, out, diagnostics)
	}
}

func TestExplain(t *testing.T) {
	for _, c := range []struct{ arg, stdin, want string }{
		{"-", drainScenario, "web  3s       it tolerates drain for 2s from 1s"},
		{"toleration-shortened", "", "nginx  11s"},
		{"-", drainScenario + `description: "\e[2Jgone"` + "\n", `\x1b[2Jgone`},
	} {
		if status, out, diagnostics := call(t, c.stdin, "explain", c.arg); status != exitOK || !strings.Contains(out, c.want) {
			t.Errorf("want %q: got status %d\n%s%s", c.want, status, out, diagnostics)
		}
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for _, command := range newRootCommand(Streams{}).Commands() {
		if !strings.Contains(command.Example, "evictcheck "+command.Name()) {
			t.Errorf("%s has no example in its help", command.Name())
		}
	}
}

func TestACommandAsTheSubject(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts control planes")
	}
	run := func(flags ...string) (int, string, string) {
		if version := os.Getenv("K8S_VERSION"); version != "" {
			flags = append(flags, "--kubernetes-version", version)
		}
		return call(t, drainScenario, append([]string{"run", "-", "--output", "json"}, flags...)...)
	}
	t.Run("that does nothing", func(t *testing.T) {
		t.Setenv("TOKEN", "madeUp-1")
		status, out, diagnostics := run("--controller-cmd", "while sleep 1; do echo idling with $TOKEN; done", "--startup-timeout", "2s")
		var results struct {
			APIVersion, KubernetesVersion, Profile string
			Scenarios                              []struct {
				Name, Verdict, Log string
				Pods               []struct{ EvictedAt *float64 }
				Findings           []struct{ Requirement string }
			}
		}
		if err := json.Unmarshal([]byte(out), &results); err != nil || status != exitFailed {
			t.Fatalf("status %d, %v: %s", status, err, diagnostics)
		}
		got := results.Scenarios[0]
		if results.APIVersion != "evictcheck/v1" || !strings.HasPrefix(results.KubernetesVersion, "v1.") || results.Profile != "core" ||
			got.Verdict != "fail" || got.Pods[0].EvictedAt != nil || got.Findings[len(got.Findings)-1].Requirement != "untolerated" {
			t.Errorf("got %+v", results)
		}
		if !strings.Contains(got.Log, "s  idling with REDACTED\n") {
			t.Errorf("its log: %s", got.Log)
		}
	})
	t.Run("that exits", func(t *testing.T) {
		status, out, diagnostics := run("--controller-cmd", "echo no $((6*7)) here >&2; false")
		if status != exitUnjudged || out != "" || !strings.Contains(diagnostics, "exit status 1") || !strings.Contains(diagnostics, "no 42 here") {
			t.Errorf("status %d, output %q: %s", status, out, diagnostics)
		}
	})
}

func TestAMisspeltScenarioNameGetsTheRightOne(t *testing.T) {
	status, _, diagnostics := call(t, "", "explain", "toleration-shotened")
	if status == exitOK || !strings.Contains(diagnostics, `did you mean "toleration-shortened"?`) {
		t.Errorf("exit %d: %s", status, diagnostics)
	}
}
