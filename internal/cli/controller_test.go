package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	schedulerv1 "k8s.io/kube-scheduler/config/v1"
	"sigs.k8s.io/yaml"

	controller "github.com/evictcheck/evictcheck/internal/reference/command"
)

// forbiddingKubeconfig names a server that refuses everything.
func forbiddingKubeconfig(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	t.Cleanup(server.Close)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	text := fmt.Sprintf(`{current-context: a, contexts: [{name: a, context: {cluster: a}}], clusters: [{name: a, cluster: {server: %q}}]}`, server.URL)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func runController(ctx context.Context, log io.Writer, args ...string) error {
	command := controller.New(log, badInput)
	command.SilenceErrors, command.SilenceUsage = true, true
	command.SetArgs(append([]string{"--guard-address=127.0.0.1:0", "--status-address=127.0.0.1:0"}, args...))
	return command.ExecuteContext(ctx)
}

func TestControllerRefusesBadInput(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	good, missing := forbiddingKubeconfig(t), filepath.Join(t.TempDir(), "missing")
	for _, test := range []struct{ kubeconfig, flag, says string }{
		{"", "--dry-run", "no cluster"},
		{"", "--context=a", "--context needs"},
		{missing, "--dry-run", missing},
		{good, "--kubeconfig=" + missing, missing},
		{good, "--context=other", "other"},
		{good, "--kube-api-qps=0", "--kube-api-qps"},
		{good, "--kube-api-qps=NaN", "--kube-api-qps"},
		{good, "--kube-api-burst=0", "--kube-api-burst"},
		{good, "--leader-elect-lease-duration=2500ms", "whole seconds"},
		{good, "--leader-elect-resource-name=a/b", "a/b"},
		{good, "--node-monitor-grace-period=0s", "--node-monitor-grace-period"},
		{good, "--guard-address=10290", "--guard-address"},
		{good, "--status-address=127.0.0.1:70000", "--status-address"},
	} {
		t.Setenv("KUBECONFIG", test.kubeconfig)
		err := runController(t.Context(), io.Discard, test.flag)
		if err == nil || statusOf(err) != exitBadInput || !strings.Contains(err.Error(), test.says) {
			t.Errorf("%s: got %v, want bad input that says %q", test.flag, err, test.says)
		}
	}
}

func TestControllerSaysWhichPortIsTaken(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	err = runController(t.Context(), io.Discard, "--kubeconfig", forbiddingKubeconfig(t), "--status-address", taken.Addr().String())
	if err == nil || !strings.Contains(err.Error(), "status server") || !strings.Contains(err.Error(), taken.Addr().String()) {
		t.Errorf("got %v", err)
	}
}

func TestControllerServesWhileTheAPIRefusesIt(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	kubeconfig := forbiddingKubeconfig(t)
	logReader, log := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- runController(ctx, log, "--kubeconfig", kubeconfig, "--leader-elect")
		log.Close()
	}()

	addresses := map[string]string{}
	for lines := bufio.NewScanner(logReader); lines.Scan(); {
		var line struct{ Msg, Server, Address string }
		if err := json.Unmarshal(lines.Bytes(), &line); err != nil {
			t.Fatalf("log line %q: %v", lines.Text(), err)
		}
		if line.Msg == "Request failed" {
			break
		}
		addresses[line.Server] = "http://" + line.Address
	}
	go func() { _, _ = io.Copy(io.Discard, logReader) }()

	for _, test := range []struct {
		method, url string
		status      int
		says        string
	}{
		{"GET", addresses["status server"] + "/healthz", http.StatusOK, "ok"},
		{"GET", addresses["status server"] + "/readyz", http.StatusServiceUnavailable, "not all been read"},
		{"GET", addresses["status server"] + "/metrics", http.StatusOK, "\nevictcheck_leader 0\n"},
		{"POST", addresses["shutdown guard"] + "/filter", http.StatusOK, `"name":"a"`},
	} {
		request, err := http.NewRequestWithContext(ctx, test.method, test.url, strings.NewReader(`{"Nodes":{"items":[{"metadata":{"name":"a"}}]}}`))
		if err != nil {
			t.Fatal(err)
		}
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(reply.Body)
		reply.Body.Close()
		if err != nil || reply.StatusCode != test.status || !strings.Contains(string(body), test.says) {
			t.Errorf("%s: got %d %q, %v; want %d and %q", test.url, reply.StatusCode, body, err, test.status, test.says)
		}
	}
	stop()
	if err := <-ended; err != nil {
		t.Errorf("a clean stop returned %v", err)
	}
}

func TestControllerManifestsMatchItsFlags(t *testing.T) {
	var daemonSet appsv1.DaemonSet
	var scheduler schedulerv1.KubeSchedulerConfiguration
	for name, into := range map[string]any{"daemonset.yaml": &daemonSet, "scheduler-config.yaml": &scheduler} {
		text, err := os.ReadFile(filepath.Join("../../reference/deploy", name))
		if err == nil {
			err = yaml.UnmarshalStrict(text, into)
		}
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
	}
	container, command := daemonSet.Spec.Template.Spec.Containers[0], controller.New(nil, badInput)
	if err := command.ParseFlags(container.Args[1:]); err != nil || container.Args[0] != command.Name() {
		t.Fatalf("arguments %q: %v", container.Args, err)
	}
	for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe} {
		if got, want := probe.HTTPGet.Host+":"+probe.HTTPGet.Port.String(), command.Flag("status-address").Value.String(); got != want {
			t.Errorf("a probe asks %s, and the controller listens on %s", got, want)
		}
	}
	extender := scheduler.Extenders[0]
	if extender.URLPrefix != "http://"+command.Flag("guard-address").Value.String() || !extender.Ignorable || extender.NodeCacheCapable {
		t.Errorf("the scheduler's extender is %+v", extender)
	}
}
