package subject

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/evictcheck/evictcheck/internal/infra/process"
)

// testCluster returns the kubeconfig of a server on loopback.
func testCluster(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "the test cluster") }))
	t.Cleanup(server.Close)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	text := `{current-context: under-test, contexts: [{name: under-test, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}`
	check(t, os.WriteFile(path, fmt.Appendf(nil, text, server.URL), 0o600))
	return path
}

func newSupervisor(t *testing.T) *process.Supervisor {
	supervisor, err := process.NewSupervisor()
	check(t, err)
	t.Cleanup(func() { check(t, supervisor.Close()) })
	return supervisor
}

func TestAShellFindsTheTestClusterAtHome(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	files := map[string]string{".kube/config": "current-context: production", ".cache/go-build/entry": "cached", ".netrc": "settings"}
	for name, content := range files {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
		check(t, os.WriteFile(filepath.Join(home, name), []byte(content), 0o600))
	}
	supervisor := newSupervisor(t)
	// Go makes its module cache read-only.
	s := Shell(supervisor, `grep -o 'current-context: [a-z-]*' ~/.kube/config; cat ~/.cache/go-build/entry ~/.netrc; mkdir -p ~/go/mod; chmod 500 ~/go`, testCluster(t))
	defer s.Close()
	check(t, s.Start(t.Context()))
	if err := receive(t, s.Crashed()); !strings.HasSuffix(err.Error(), "current-context: under-test\n    cachedsettings") {
		t.Errorf("got %v", err)
	}
	check(t, supervisor.Close())
	for name, content := range files {
		if got, err := os.ReadFile(filepath.Join(home, name)); string(got) != content {
			t.Errorf("%s holds %q (%v)", name, got, err)
		}
	}
	if entries, _ := os.ReadDir(home); len(entries) != len(files) {
		t.Errorf("the home now holds %v", entries)
	}
}

func TestACrashTellsNoSecret(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("LOGIN", "madeUp-by-name")
	const key = `printf -- '-----BEGIN PRIVATE KEY-----\n'; for i in $(seq 30); do echo madeUpKey; done; echo -----END PRIVATE KEY-----; `
	command := `say() { printf '%385s' x; echo " $2"; echo "using $2, then $4"; echo "Authorization: Bearer madeUp$$"; }; say --token madeUp-0123456789 --password "$LOGIN"`
	s := Shell(newSupervisor(t), strings.ReplaceAll(key, "madeUp", `made"U"p`)+command, testCluster(t))
	defer s.Close()
	check(t, s.Start(t.Context()))
	if err := receive(t, s.Crashed()); strings.Contains(err.Error(), "madeUp") || !strings.Contains(err.Error(), "using REDACTED, then REDACTED") {
		t.Errorf("got %v", err)
	}
}

// The test plays the container that docker run leaves behind: it has the kubeconfig, and no signal reaches it.
func TestStopSaysWhenTheSubjectLivesOn(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	kubeconfig := filepath.Join(t.TempDir(), "handed-on")
	s := Shell(newSupervisor(t), fmt.Sprintf(`cp "$KUBECONFIG" %q.new; mv %[1]q.new %[1]q; sleep 100`, kubeconfig), testCluster(t))
	defer s.Close()
	check(t, s.Start(t.Context()))
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	for deadline := time.Now().Add(time.Minute); err != nil && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		config, err = clientcmd.BuildConfigFromFlags("", kubeconfig)
	}
	check(t, err)
	transport := &http.Transport{}
	config.Transport = transport
	client, err := rest.HTTPClientFor(config)
	check(t, err)
	response, err := client.Head(config.Host)
	check(t, err)
	check(t, response.Body.Close())

	if err := s.Stop(t.Context()); err == nil || !strings.Contains(err.Error(), "docker run") {
		t.Errorf("Stop: %v", err)
	}
	if s.Start(t.Context()) == nil {
		t.Error("a second one was started beside it")
	}
	transport.CloseIdleConnections()
	check(t, s.Stop(t.Context()))
	check(t, s.Start(t.Context()))
}
