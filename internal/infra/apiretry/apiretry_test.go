package apiretry

import (
	"context"
	"errors"
	"net"
	"net/url"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	errRefused  = &url.Error{Err: &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}}
	errNotFound = apierrors.NewNotFound(schema.GroupResource{}, "x")
)

func TestOnlyPassingErrorsAreRetried(t *testing.T) {
	for first, wantTries := range map[error]int{
		errRefused:                              2,
		apierrors.NewTooManyRequests("busy", 1): 2,
		apierrors.NewConflict(schema.GroupResource{}, "x", nil):  2,
		apierrors.NewForbidden(schema.GroupResource{}, "x", nil): 1,
		errNotFound: 1,
		&url.Error{Err: Lasting(errors.New("etcd ended: connection reset by peer"))}: 1,
	} {
		tries := 0
		err := Do(t.Context(), func() error {
			if tries++; tries == 1 {
				return first
			}
			return nil
		})
		if tries != wantTries || (err == nil) != (wantTries == 2) {
			t.Errorf("%v: %d tries and error %v, want %d tries", first, tries, err, wantTries)
		}
	}
}

func TestRetriesEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for limit, want := range map[time.Duration]time.Duration{time.Hour: Patience, time.Second: time.Second} {
			ctx, cancel := context.WithTimeout(t.Context(), limit)
			began := time.Now()
			err := Do(ctx, func() error { return errRefused })
			cancel()
			if took := time.Since(began); !errors.Is(err, errRefused) || took < want || took > want+time.Second {
				t.Errorf("got %v after %s, want the last error after %s", err, took, want)
			}
		}
	})
}

func TestDeleteAcceptsAnObjectThatIsGone(t *testing.T) {
	if err := Delete(t.Context(), func() error { return errNotFound }); err != nil {
		t.Error(err)
	}
}
