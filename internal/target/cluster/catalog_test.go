package cluster_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

func takesMinutes(t *testing.T) {
	if os.Getenv("EVICTCHECK_TEST_CLUSTER") == "" {
		t.Skip("takes minutes; make test-cluster runs it")
	}
}

// reportDir keeps the reports if go test is given -artifacts.
func reportDir(t *testing.T, name string) string { return filepath.Join(t.ArtifactDir(), name) }

func tally(r *report.Report) map[judge.Verdict]int {
	counts := map[judge.Verdict]int{}
	for _, result := range r.Scenarios {
		counts[result.Verdict]++
	}
	return counts
}

// A full cluster's controllers write to the same objects as the harness, which envtest's few do not show.
// Failed nodes are left to make test-cluster, since a stock cluster takes minutes over them.
func TestTheCatalogBesideEveryController(t *testing.T) {
	t.Parallel()
	l, dir := startLive(t, true), reportDir(t, "catalog")
	scenarios, err := catalog.Builtin()
	must(t, err)
	args := []string{"run", "--kubeconfig", l.kubeconfig, "--report-dir", dir}
	for _, s := range slices.DeleteFunc(scenarios, scenario.Scenario.FailsNodes) {
		args = append(args, s.Name)
	}
	evictcheck(t, args...).ends(0)
	for _, result := range readReport(t, dir).Scenarios {
		if result.Name == "device-shared-claim" && result.Verdict == judge.Skipped && os.Getenv("K8S_VERSION") == "" {
			t.Errorf("devices were not played: %s", result.Reason)
		}
	}
}

func TestCatalogGivesEnvtestsVerdicts(t *testing.T) {
	takesMinutes(t)
	var onCluster []report.Result
	ok := t.Run("cluster", func(t *testing.T) {
		l := startLive(t, true)
		unchanged := l.rememberBystanders(t)
		began, dir := time.Now(), reportDir(t, "catalog")
		run := evictcheck(t, "run", "--kubeconfig", l.kubeconfig, "--report-dir", dir)
		run.awaitOutput("playing")
		time.Sleep(10 * time.Second)
		l.scale(t, 4*realNodes)
		t.Logf("the Deployments had scaled %s into the run", time.Since(began).Round(time.Second))
		run.ends(0)
		saved := readReport(t, dir)
		t.Logf("the catalog took %s: %v\n%s", time.Since(began).Round(time.Second), tally(saved), run.output())
		if tally(saved)[judge.Inconclusive] > 0 {
			t.Error("an undisturbed run had inconclusive scenarios")
		}
		l.wantNothingLeft(t)

		dir = reportDir(t, "restarts")
		commands := l.serveRestarts(t)
		evictcheck(t, "run", "--kubeconfig", l.kubeconfig, "--report-dir", dir, "--focus", "restart",
			"--stop-cmd", "curl -fsS "+commands+"/stop", "--start-cmd", "curl -fsS "+commands+"/start").ends(0)
		onCluster = append(saved.Scenarios, readReport(t, dir).Scenarios...)

		unchanged(t)
		l.wantNothingLeft(t)
		eventually(t, "Kubernetes has removed the DaemonSet's pods for the simulated Nodes", func() bool {
			return !slices.ContainsFunc(l.pods(t, ""), func(pod corev1.Pod) bool { return strings.Contains(pod.Spec.String(), "evictcheck-") })
		})
	})
	if !ok {
		return
	}

	t.Run("envtest", func(t *testing.T) {
		dir := reportDir(t, "envtest")
		evictcheck(t, "run", "--kubernetes-version", cmp.Or(os.Getenv("K8S_VERSION"), assets.DefaultVersion), "--report-dir", dir).ends(0)
		for _, want := range readReport(t, dir).Scenarios {
			for _, got := range onCluster {
				// Kubernetes loses the pod-identity race now and then, on any target.
				raced := slices.Contains(append(got.Broke(), want.Broke()...), oracle.PodIdentity)
				if got.Name == want.Name && got.Verdict != judge.Skipped && got.Verdict != want.Verdict && !raced {
					t.Errorf("%s: %s on the cluster, %s on envtest", got.Name, got.Verdict, want.Verdict)
				}
			}
		}
	})
}

// serveRestarts lets shell commands stop and start the controller manager.
func (l *live) serveRestarts(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		act := l.Subject().Start
		if r.URL.Path == "/stop" {
			act = l.Subject().Stop
		}
		if err := act(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestBadLinkGivesNoFalseFailure(t *testing.T) {
	takesMinutes(t)
	l := startLive(t, false)
	dir := reportDir(t, "bad-link")
	run := evictcheck(t, "run", "--kubeconfig", l.badLink(t), "--report-dir", dir)
	run.awaitOutput("playing")
	time.Sleep(30 * time.Second)
	must(t, l.RestartAPIServer(t.Context()))
	run.status()
	t.Log(run.output())

	counts := tally(readReport(t, dir))
	t.Log(counts)
	if counts[judge.Fail] > 0 || counts[judge.Pass] == 0 {
		t.Errorf("verdicts: %v", counts)
	}
	l.wantNothingLeft(t)
}

// badLink returns a kubeconfig for a proxy that is slow, drops every watch, and refuses some requests.
func (l *live) badLink(t *testing.T) string {
	const delay, watchLife, refuseEvery = 200 * time.Millisecond, 7 * time.Second, 50
	address, err := url.Parse(l.config.Host)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(address)
	proxy.FlushInterval, proxy.ErrorLog = -1, log.New(io.Discard, "", 0)
	proxy.Transport, err = rest.TransportFor(l.config)
	must(t, err)

	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(delay)
		if requests.Add(1)%refuseEvery == 0 {
			w.Header().Set("Retry-After", "1")
			http.Error(w, "too many requests", http.StatusTooManyRequests)
			return
		}
		if r.URL.Query().Has("watch") {
			ctx, cancel := context.WithTimeout(r.Context(), watchLife)
			defer cancel()
			r = r.WithContext(ctx)
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)

	path := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, os.WriteFile(path, fmt.Appendf(nil, `{current-context: far, contexts: [{name: far, context: {cluster: far}}],
  clusters: [{name: far, cluster: {server: %q}}]}`, server.URL), 0o600))
	return path
}
