// Package apiretry repeats an API request that failed for a passing reason.
package apiretry

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

// Patience outlasts a restart of the API server.
const Patience = 30 * time.Second

// Do calls request until it succeeds, fails for a lasting reason, or has failed
// for 30 s. A request may have taken effect although it failed, so it must be
// safe to repeat. A conflict counts as passing: request should read afresh.
func Do(ctx context.Context, request func() error) error {
	deadline := time.Now().Add(Patience)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := request()
		if err == nil || !passing(err) || time.Now().After(deadline) || sleep.For(ctx, pause) != nil {
			return err
		}
	}
}

// Delete is Do for a request that has nothing left to do if its object is gone.
func Delete(ctx context.Context, request func() error) error {
	if err := Do(ctx, request); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// Lasting marks an error as not worth another try, whatever it wraps or quotes.
func Lasting(err error) error { return lasting{err} }

// LastingCause returns the error that [Lasting] marked, if err wraps one.
func LastingCause(err error) error {
	marked, _ := errors.AsType[lasting](err)
	return marked.error
}

type lasting struct{ error }

func (l lasting) Unwrap() error { return l.error }

func passing(err error) bool {
	if errors.As(err, &lasting{}) {
		return false
	}
	var network *net.OpError
	return apierrors.IsConflict(err) || apierrors.IsTooManyRequests(err) ||
		apierrors.IsServiceUnavailable(err) || apierrors.IsInternalError(err) ||
		apierrors.IsServerTimeout(err) || apierrors.IsTimeout(err) ||
		errors.As(err, &network) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err)
}
