package cluster

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"
)

type hungServer struct{}

func (hungServer) RoundTrip(request *http.Request) (*http.Response, error) {
	<-request.Context().Done()
	return nil, request.Context().Err()
}

func TestAHungAPIServerIsSaidInTenSecondsOfTheStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		var said strings.Builder
		_, err := Start(ctx, Options{Config: &rest.Config{Host: "http://127.0.0.1", Transport: hungServer{}}, Progress: &said})
		if synctest.Wait(); err == nil || !strings.Contains(said.String(), "has not answered for 5s") {
			t.Errorf("it said %q, and ended with %v", &said, err)
		}
	})
}
