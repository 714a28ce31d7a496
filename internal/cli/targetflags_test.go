package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// ambientCluster puts a cluster in KUBECONFIG that refuses, and counts, every request. It also hides any container engine.
func ambientCluster(t *testing.T) *atomic.Int64 {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(server.Close)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	text := fmt.Appendf(nil, `{current-context: prod, contexts: [{name: prod, context: {cluster: prod}}], clusters: [{name: prod, cluster: {server: %q}}]}`, server.URL)
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBECONFIG", path)
	t.Setenv("KUBEBUILDER_ASSETS", filepath.Join(t.TempDir(), "envtest-was-chosen"))
	t.Setenv("KIND_EXPERIMENTAL_PROVIDER", "")
	t.Setenv("PATH", t.TempDir())
	return &requests
}

func TestOnlyAFlagChoosesTheCluster(t *testing.T) {
	requests := ambientCluster(t)
	for _, c := range []struct {
		args    string
		status  int
		want    string
		reaches bool
	}{
		{"run", exitBadInput, "envtest-was-chosen", false},
		{"run --target kind", exitUnjudged, "needs a running container engine", false},
		{"run --target cluster", exitUnjudged, "cannot reach the cluster prod at", true},
		{"run --context prod --controller kubernetes", exitUnjudged, "cannot reach the cluster prod at", true},
		{"cleanup", exitUnjudged, "cannot reach the cluster prod at", true},
	} {
		status, _, diagnostics := call(t, "", strings.Fields(c.args)...)
		if reached := requests.Swap(0) > 0; status != c.status || reached != c.reaches || !strings.Contains(diagnostics, c.want) {
			t.Errorf("%s: status %d, reached the cluster: %t\n%s", c.args, status, reached, diagnostics)
		}
	}
}

func TestTargetFlagsAreChecked(t *testing.T) {
	requests := ambientCluster(t)
	for args, want := range map[string]string{
		"run --kubeconfig=":                                            "--kubeconfig is empty",
		"cleanup --context=":                                           "--context is empty",
		"run --context staging":                                        `no context "staging"`,
		"run --target envtest --context prod":                          "--context needs --target cluster",
		"run --dry-run":                                                "--dry-run needs --target cluster",
		"run --keep":                                                   "--keep needs --target kind",
		"run --target cluster --controller reference":                  "second evictor",
		"run --target cluster --controller-cmd true":                   "second evictor",
		"run --target cluster --kubernetes-version 1.34.3":             "did not start",
		"run --target cluster --label team":                            "not like KEY=VALUE",
		"run --target cluster --label kubernetes.io/os=linux":          "belongs to Kubernetes",
		"run --target cluster --stop-cmd true":                         "go together",
		"run --target cluster --max-nodes 0":                           "cannot be 0",
		"run --target kind --assets bin":                               "--assets needs --target envtest",
		"run --target kind --kind-config absent.yaml":                  "absent.yaml",
		"run --target kind --kind-image a --kubernetes-version 1.34.3": "leave one out",
		"assets --kubernetes-version 1.34":                             "all three numbers",
	} {
		if status, _, diagnostics := call(t, "", strings.Fields(args)...); status != exitBadInput || !strings.Contains(diagnostics, want) {
			t.Errorf("%s: status %d\n%s", args, status, diagnostics)
		}
	}
	if n := requests.Load(); n > 0 {
		t.Errorf("bad usage sent %d requests to the cluster", n)
	}
}
