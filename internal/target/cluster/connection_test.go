package cluster

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func writeKubeconfig(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestExecPluginAndContext(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer from-plugin" {
			http.Error(w, "who?", http.StatusUnauthorized)
			return
		}
		_, _ = io.WriteString(w, `{"gitVersion": "v1.18.8"}`)
	}))
	defer server.Close()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	t.Setenv("KUBECONFIG", writeKubeconfig(t, fmt.Sprintf(`
current-context: anonymous
contexts:
  - {name: anonymous, context: {cluster: c, user: none}}
  - {name: staging, context: {cluster: c, user: plugin}}
clusters:
  - {name: c, cluster: {server: "%s/secret-path", certificate-authority-data: %s}}
users:
  - {name: none, user: {token: wrong}}
  - name: plugin
    user:
      exec:
        apiVersion: client.authentication.k8s.io/v1
        interactiveMode: Never
        command: echo
        args: ['{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "from-plugin"}}']
`, server.URL, base64.StdEncoding.EncodeToString(authority))))

	for context, want := range map[string]string{
		"":        "cannot reach the cluster anonymous at " + server.URL + ": the server has asked for the client to provide credentials",
		"staging": "Cluster staging at " + server.URL + ", Kubernetes v1.18.8\nbefore Kubernetes 1.19",
	} {
		config, name, err := LoadConfig("", context)
		if err != nil {
			t.Fatal(err)
		}
		var said strings.Builder
		_, err = Start(t.Context(), Options{Config: config, Name: name, Progress: &said})
		if got := said.String() + fmt.Sprint(err); !strings.Contains(got, want) {
			t.Errorf("context %q gave %q", context, got)
		}
	}
}

func TestBadKubeconfig(t *testing.T) {
	empty := writeKubeconfig(t, "")
	t.Setenv("KUBECONFIG", empty)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for want, args := range map[string][2]string{
		"no cluster is configured": {"", ""},
		`has no context "prod"`:    {"", "prod"},
		"has no current context":   {empty, ""},
		"no such file":             {empty + ".absent", ""},
		"reading the kubeconfig":   {writeKubeconfig(t, "]["), ""},
	} {
		if _, _, err := LoadConfig(args[0], args[1]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", args, err, want)
		}
	}
}
