package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const (
	httpTimeout = 10 * time.Second
	// A scheduler sends one request at a time, so this bounds memory and holds none up.
	maxGuardRequests = 2
)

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

func limitConcurrency(next http.Handler) http.Handler {
	slots := make(chan struct{}, maxGuardRequests)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
			next.ServeHTTP(w, r)
		case <-time.After(httpTimeout / 2):
			http.Error(w, "too many requests at once", http.StatusServiceUnavailable)
		}
	})
}

func statusHandler(synced func() bool, m *metrics) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		synced() // takes the controller's lock, so a deadlock fails the probe
		fmt.Fprintln(w, "ok")
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !synced() {
			http.Error(w, "nodes and pods have not all been read yet", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	return mux
}
