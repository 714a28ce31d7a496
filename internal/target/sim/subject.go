package sim

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/evictcheck/evictcheck/internal/target/sim/apiserver"
)

// subject runs the controller as if it were a process that can be killed.
type subject struct {
	base       context.Context
	controller Controller
	server     *apiserver.Server
	crashed    chan error
	running    atomic.Int32

	mu sync.Mutex
	// current is nil while the controller is down.
	current *process
}

type process struct {
	connection *apiserver.Connection
	cancel     context.CancelFunc
}

// kill cuts the connection first, so that nothing done on the way out, such as
// releasing a lease, reaches the API.
func (p *process) kill() {
	p.connection.Cut()
	p.cancel()
}

func (s *subject) Start(ctx context.Context) error {
	err := s.Stop(ctx)
	s.launch()
	return err
}

func (s *subject) Stop(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil {
		s.current.kill()
		s.current = nil
	}
	return nil
}

func (s *subject) Crashed() <-chan error { return s.crashed }

func (s *subject) launch() {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, cancel := context.WithCancel(s.base)
	p := &process{connection: s.server.Connect(), cancel: cancel}
	s.current = p
	s.running.Add(1)
	go s.run(ctx, p)
}

func (s *subject) run(ctx context.Context, p *process) {
	err := errors.New("the controller returned while its context was live; it must run until the context is done")
	defer func() {
		if value := recover(); value != nil {
			err = PanicError(value)
		}
		s.running.Add(-1)
		s.crash(p, err)
	}()
	if failure := s.controller(ctx, p.connection.Config()); failure != nil {
		err = fmt.Errorf("the controller returned an error: %w", failure)
	}
}

// crash reports the end of p, or of the current process if p is nil. What a process does once killed does not count.
func (s *subject) crash(p *process, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil || p != nil && p != s.current {
		return
	}
	s.current.kill()
	s.current = nil
	select {
	case s.crashed <- err:
	default: // An earlier crash is still unread.
	}
}

// PanicError describes a recovered panic. Call it from the deferred function, while the stack is still there.
func PanicError(value any) error {
	return fmt.Errorf("the controller panicked: %v\n\n%s", value, framesBelowPanic(string(debug.Stack())))
}

// framesBelowPanic drops the frames of whatever handled the panic.
func framesBelowPanic(stack string) string {
	if i := strings.LastIndex(stack, "\npanic("); i >= 0 {
		return strings.TrimSpace(stack[i:])
	}
	return stack
}
