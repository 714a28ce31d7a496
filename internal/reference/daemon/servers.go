package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/evictcheck/evictcheck/internal/reference/evictor"
)

const httpTimeout = 10 * time.Second

type server struct {
	name, address string
	handler       http.Handler
}

// listen takes the address. The function that it returns serves until its context ends.
func (s server) listen(log *slog.Logger) (func(context.Context) error, error) {
	listener, err := net.Listen("tcp", s.address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	log.Info("Listening", "server", s.name, "address", listener.Addr().String())
	httpServer := &http.Server{
		Handler:      s.handler,
		ReadTimeout:  httpTimeout,
		WriteTimeout: httpTimeout,
		// Longer than a Go client keeps an idle connection, so that it is not closed under a request.
		IdleTimeout: 2 * time.Minute,
		ErrorLog:    slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	return func(ctx context.Context) error {
		defer httpServer.Close()
		failed := make(chan error, 1)
		go func() { failed <- httpServer.Serve(listener) }()
		select {
		case err := <-failed:
			return fmt.Errorf("%s: %w", s.name, err)
		case <-ctx.Done():
		}
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = httpServer.Shutdown(grace) // Close cuts off whatever is left
		<-failed
		return nil
	}, nil
}

// view is how well the controller knows the cluster.
type view interface {
	Synced() bool
	Staleness() time.Duration
}

func statusHandler(controller view, m *metrics) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		controller.Synced() // takes the controller's lock, so a deadlock fails the probe
		fmt.Fprintln(w, "ok")
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		switch stale := controller.Staleness(); {
		case !controller.Synced():
			http.Error(w, "nodes and pods have not all been read yet", http.StatusServiceUnavailable)
		case stale >= evictor.LostAfter:
			http.Error(w, fmt.Sprintf("out of touch with the API server for %s", stale.Round(time.Second)), http.StatusServiceUnavailable)
		default:
			fmt.Fprintln(w, "ok")
		}
	})
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	return mux
}
