package daemon

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
)

// oneDuePod is an API server whose only pod does not tolerate its node's taint. It refuses every write.
func oneDuePod(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	switch {
	case r.URL.Query().Has("watch"):
		<-r.Context().Done()
	case r.URL.Path == "/api/v1/nodes":
		_, _ = io.WriteString(w, `{"apiVersion":"v1","kind":"NodeList","items":[{"metadata":{"name":"n"},"spec":{"taints":[{"key":"a","effect":"NoExecute"}]}}]}`)
	case r.URL.Path == "/api/v1/pods":
		_, _ = io.WriteString(w, `{"apiVersion":"v1","kind":"PodList","items":[{"metadata":{"name":"p"},"spec":{"nodeName":"n"}}]}`)
	default:
		w.WriteHeader(http.StatusForbidden)
	}
}

func TestDryRunIsNoLeader(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(oneDuePod))
	defer server.Close()
	for _, test := range []struct {
		dryRun         bool
		acting, metric string
	}{{true, "Would evict pod", "evictcheck_leader 0"}, {false, "Request failed", "evictcheck_leader 1"}} {
		ctx, stop := context.WithCancel(t.Context())
		lines, log := io.Pipe()
		var running sync.WaitGroup
		running.Go(func() {
			log.CloseWithError(Run(ctx, Options{
				Config: &rest.Config{Host: server.URL}, Logger: slog.New(slog.NewJSONHandler(log, nil)), DryRun: test.dryRun, StatusAddress: "127.0.0.1:0",
			}))
		})
		var line struct{ Msg, Address string }
		for decoder := json.NewDecoder(lines); line.Msg != test.acting; {
			if err := decoder.Decode(&line); err != nil {
				t.Fatal(err)
			}
		}
		lines.Close()
		reply, err := http.Get("http://" + line.Address + "/metrics")
		if err != nil {
			t.Fatal(err)
		}
		metrics, err := io.ReadAll(reply.Body)
		reply.Body.Close()
		if err != nil || !strings.Contains(string(metrics), "\n"+test.metric+"\n") {
			t.Errorf("with DryRun %t the metrics lack %q: %v", test.dryRun, test.metric, err)
		}
		stop()
		running.Wait()
	}
}
