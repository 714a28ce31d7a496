// Package gate cuts a Kubernetes client off from its server.
package gate

import (
	"context"
	"net/http"

	"k8s.io/client-go/transport"

	"github.com/evictcheck/evictcheck/internal/infra/apiretry"
)

// Until lets requests through until open ends, and then fails each with its cause.
func Until(open context.Context) transport.WrapperFunc {
	return func(next http.RoundTripper) http.RoundTripper { return gated{open, next} }
}

type gated struct {
	open context.Context
	next http.RoundTripper
}

func (g gated) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := context.Cause(g.open); err != nil {
		if request.Body != nil {
			_ = request.Body.Close() // A RoundTripper must, whatever it returns.
		}
		return nil, apiretry.Lasting(err)
	}
	return g.next.RoundTrip(request)
}

func (g gated) WrappedRoundTripper() http.RoundTripper { return g.next }
