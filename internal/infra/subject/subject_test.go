package subject

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func receive[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(time.Minute):
		t.Fatal("gave up waiting")
		panic("unreachable")
	}
}

func TestStopCutsAFunctionOffBeforeItCanCleanUp(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	defer server.Close()

	watching, farewell := make(chan struct{}), make(chan error, 1)
	s := Function("stubborn", func(_ context.Context, config *rest.Config) error {
		client, err := rest.HTTPClientFor(config)
		if err != nil {
			return err
		}
		// It ignores its context, so only a cut connection ends this watch.
		watch, err := client.Get(config.Host)
		if err != nil {
			return err
		}
		defer watch.Body.Close()
		watching <- struct{}{}
		_, _ = io.ReadAll(watch.Body)
		last, err := client.Get(config.Host)
		if err == nil {
			defer last.Body.Close()
		}
		farewell <- err
		return err
	}, &rest.Config{Host: server.URL})

	for life := range int32(2) {
		check(t, s.Start(t.Context()))
		receive(t, watching)
		if s.Start(t.Context()) == nil {
			t.Error("it was started twice")
		}
		check(t, s.Stop(t.Context()))
		if err := receive(t, farewell); !errors.Is(err, errKilled) || requests.Load() != life+1 {
			t.Errorf("after Stop a request got %v, and the server has seen %d", err, requests.Load())
		}
	}
	if len(s.Crashed()) > 0 {
		t.Errorf("Stop counted as a crash: %v", <-s.Crashed())
	}
	if s.Close(); s.Start(t.Context()) == nil {
		t.Error("it was started after Close")
	}
}

func TestEveryEndWithoutStopIsACrash(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	supervisor := newSupervisor(t)
	function := func(body func(context.Context) error) *Subject {
		return Function("f", func(ctx context.Context, _ *rest.Config) error { return body(ctx) }, &rest.Config{})
	}
	for want, s := range map[string]*Subject{
		"f ended; it printed nothing": function(func(context.Context) error { return nil }),
		"f ended: EOF":                function(func(context.Context) error { return io.EOF }),
		"f panicked: boom":            function(func(context.Context) error { panic("boom") }),
		"last words": function(func(ctx context.Context) error {
			logr.FromContextOrDiscard(ctx).Info("last words")
			runtime.Goexit()
			return nil
		}),
		`the command "false" ended (exit status 1)`:      Shell(supervisor, "false", testCluster(t)),
		"its log ends:\n    current-context: under-test": Shell(supervisor, `grep current-context "$KUBECONFIG"`, testCluster(t)),
	} {
		// The second time shows that a crashed subject can be started again.
		for range 2 {
			check(t, s.Start(t.Context()))
			if err := receive(t, s.Crashed()); !strings.Contains(err.Error(), want) {
				t.Errorf("got %q, want %q in it", err, want)
			}
		}
	}
}
