package onkind

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evictcheck/evictcheck/internal/report"
	kindconfig "github.com/evictcheck/evictcheck/kind-config"
)

const (
	evictcheck = "bin/evictcheck"
	nodeImage  = "evictcheck-node:dbus"
	patience   = 10 * time.Minute
)

var (
	route   = os.Getenv("EVICTCHECK_TEST_KIND")
	inGuest = route == "guest"
	stretch = cmp.Or(os.Getenv("STRETCH"), "1")
)

func needsKind(t *testing.T) {
	if route == "" {
		t.Skip("make test-kind runs it")
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// output runs a command that must succeed.
func output(t *testing.T, input string, command ...string) string {
	t.Helper()
	var said bytes.Buffer
	c := exec.Command(command[0], command[1:]...)
	c.Stdin, c.Stderr = strings.NewReader(input), &said
	out, err := c.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, out, &said)
	}
	return strings.TrimSpace(string(out))
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(2 * time.Second) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s", patience, what)
		}
	}
}

// command is evictcheck with those arguments.
func command(args ...string) *exec.Cmd {
	words := slices.Concat([]string{evictcheck}, args)
	if runtime.GOOS == "linux" { // Otherwise it would play on, and keep its cluster, after make was killed.
		words = slices.Insert(words, 0, "setpriv", "--pdeathsig", "TERM")
	}
	c := exec.Command(words[0], words[1:]...)
	c.Stderr = os.Stderr
	return c
}

// run is evictcheck run, with its report in that folder. It must exit with 0.
func run(t *testing.T, dir string, args ...string) *report.Report {
	t.Helper()
	c := command(slices.Concat([]string{"run", "--report-dir", dir}, args)...)
	c.Stdout = os.Stdout
	if err := c.Run(); err != nil {
		t.Errorf("%s: %v", c, err)
	}
	results, err := report.ReadFile(filepath.Join(dir, "report.json"))
	must(t, err)
	return results
}

// onKind is the flags for a cluster made from a shipped file.
func onKind(t *testing.T, name, file string) []string {
	text, err := kindconfig.FS.ReadFile(file)
	must(t, err)
	if inGuest {
		text = forGuest(t, text)
		favourControlPlane(t, name)
	}
	path := filepath.Join(t.TempDir(), file)
	must(t, os.WriteFile(path, text, 0o644))
	return []string{"--target", "kind", "--kind-cluster", name, "--kind-config", path, "--kind-image", nodeImage, "--stretch", stretch}
}

func containersOf(t *testing.T, cluster string) []string {
	return strings.Fields(output(t, "", "docker", "ps", "--all", "--format", "{{.Names}}", "--filter", "label=io.x-k8s.kind.cluster="+cluster))
}

func requireGone(t *testing.T, cluster string) {
	t.Helper()
	if left := containersOf(t, cluster); len(left) > 0 {
		t.Errorf("the run left %s", left)
	}
}

func saveLogsIfFailed(t *testing.T, cluster string) {
	if !t.Failed() {
		return
	}
	for _, node := range containersOf(t, cluster) {
		// What a dead node's engine says is worth keeping too.
		logs, _ := exec.Command("docker", "exec", node, "sh", "-c", "journalctl --no-pager --lines=5000; tail -v -n 5000 /var/log/containers/*").CombinedOutput()
		must(t, os.WriteFile("reports/"+node+".log", logs, 0o644))
	}
}
