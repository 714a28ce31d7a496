package reference_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/reference"
)

func TestRunRefusesAnUnusableConfig(t *testing.T) {
	for says, cfg := range map[string]*rest.Config{
		"nil":         nil,
		"Burst":       {Burst: -1},
		"missing.crt": {Host: "https://memory.invalid", TLSClientConfig: rest.TLSClientConfig{CAFile: "missing.crt"}},
	} {
		if err := reference.Run(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want an error that says %q", err, says)
		}
	}
}

type unreachable struct{}

func (unreachable) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("no route to the API server")
}

func TestRunOutlastsAnUnreachableServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var log bytes.Buffer
		err := reference.RunWithOptions(ctx, &rest.Config{Host: "http://memory.invalid", Transport: unreachable{}},
			reference.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
		if err != nil || ctx.Err() == nil || !strings.Contains(log.String(), "no route to the API server") {
			t.Errorf("returned %v with the context at %v, and logged %q", err, ctx.Err(), &log)
		}
	})
}
