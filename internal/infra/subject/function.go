package subject

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"runtime/debug"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"

	"github.com/evictcheck/evictcheck/internal/infra/gate"
	"github.com/evictcheck/evictcheck/internal/infra/process"
)

// returnTimeout is how long a killed function gets to free its ports and return.
// It is cut off from the API server all the while.
const returnTimeout = 500 * time.Millisecond

var errKilled = errors.New("the subject has been killed")

// function is one life of an in-process subject.
type function struct {
	// connected ends before the function's own context does, so that it cannot clean up.
	connected   context.Context
	disconnect  context.CancelCauseFunc
	connections *connrotation.Dialer
	cancel      context.CancelFunc
	done        chan struct{}
	err         error
}

// Function is a subject in this process. Each start calls run with a copy of
// base; run should work until its context ends, and log to that context's
// logger. To return or panic before then is a crash. Stop cuts its connections first, as a kill would.
func Function(name string, run func(context.Context, *rest.Config) error, base *rest.Config) *Subject {
	s := &Subject{crashed: newCrashes(), journal: newJournal()}
	s.launch = func() (life, error) {
		f := &function{done: make(chan struct{}), connections: connrotation.NewDialer((&net.Dialer{}).DialContext)}
		f.connected, f.disconnect = context.WithCancelCause(context.Background())
		config := rest.CopyConfig(base)
		config.Dial = f.dial
		config.Wrap(gate.Until(f.connected))

		log := &process.Log{}
		var ctx context.Context
		ctx, f.cancel = context.WithCancel(logr.NewContextWithSlogLogger(context.Background(), slog.New(slog.NewTextHandler(io.MultiWriter(log, s.journal), nil))))
		go func() {
			// This stands if the goroutine exits without returning.
			end := fmt.Errorf("%s ended", name)
			defer func() {
				if value := recover(); value != nil {
					end = fmt.Errorf("%s panicked: %v\n%s", name, value, debug.Stack())
				}
				if f.connected.Err() == nil {
					f.err = log.Explain(end)
				}
				f.cut()
				close(f.done)
			}()
			if err := run(ctx, config); err != nil {
				end = fmt.Errorf("%s ended: %w", name, err)
			}
		}()
		return f, nil
	}
	return s
}

func (f *function) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := f.connections.DialContext(ctx, network, address)
	// Checked afterwards, or a connection made during the cut would survive it.
	if err == nil && f.connected.Err() != nil {
		return nil, errors.Join(errKilled, conn.Close())
	}
	return conn, err
}

func (f *function) cut() {
	f.disconnect(errKilled)
	f.connections.CloseAll()
	f.cancel()
}

func (f *function) Kill() {
	f.cut()
	select {
	case <-f.done:
	case <-time.After(returnTimeout):
	}
}

func (f *function) Wait() error {
	<-f.done
	return f.err
}
