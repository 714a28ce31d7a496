package manual_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/fuzz"
	"github.com/evictcheck/evictcheck/reference"
)

func TestMain(m *testing.M) {
	os.Setenv("EVICTCHECK_SEED", "1")
	os.Setenv("EVICTCHECK_SCENARIOS", "100")
	m.Run()
}

func TestEviction(t *testing.T) {
	fuzz.Check(t, reference.Run, fuzz.Profile("strict"))
}

func TestEvictionWithRules(t *testing.T) {
	fuzz.Check(t, reference.Run, fuzz.Install("testdata/install"))
}

func FuzzEviction(f *testing.F) {
	fuzz.Fuzz(f, reference.Run, fuzz.Profile("strict"))
}

//nolint:ineffassign,staticcheck // The manual shows the two calls as alternatives.
func embedReference(ctx context.Context, cfg *rest.Config) error {
	err := reference.Run(ctx, cfg) // until ctx ends
	err = reference.RunWithOptions(ctx, cfg, reference.Options{DryRun: true, Logger: slog.Default()})
	http.Handle("/filter", reference.ShutdownGuard())
	return err
}

func TestCatalog(t *testing.T) {
	fuzz.Catalog(t, reference.Run, fuzz.Profile("strict"))
}

func TestEmbeddedReference(t *testing.T) {
	http.DefaultServeMux = http.NewServeMux() // A path can be registered only once.
	// The example runs until the controller first asks the server for something.
	ctx, asked := context.WithCancel(t.Context())
	defer asked()
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked() }))
	defer server.Close()
	if err := embedReference(ctx, &rest.Config{Host: server.URL}); err != nil || ctx.Err() == nil {
		t.Errorf("it returned %v, with the context at %v", err, ctx.Err())
	}

	reply := httptest.NewRecorder()
	http.DefaultServeMux.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/filter",
		strings.NewReader(`{"nodes": {"items": [{"metadata": {"name": "worker"}}]}}`)))
	if reply.Code != http.StatusOK || !strings.Contains(reply.Body.String(), "worker") {
		t.Errorf("the guard replied %d %s", reply.Code, reply.Body)
	}
}
