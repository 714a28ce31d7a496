package sim

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evictcheck/evictcheck/internal/infra/link"
	"github.com/evictcheck/evictcheck/internal/target/sim/apiserver"
)

// syncTime is ample for informers to notice that they have synced, which they check every 100 ms.
const syncTime = time.Second

// program runs a function as if it were a process that can be killed.
type program struct {
	base       context.Context
	controller Controller
	server     *apiserver.Server
	// link is nil for a part of the control plane.
	link    *link.Link
	crashed chan error
	running atomic.Int32

	// dying counts the processes that have been killed, and not yet cancelled.
	dying sync.WaitGroup

	mu sync.Mutex
	// current is nil while the controller is down.
	current *process
}

func newProgram(ctx context.Context, server *apiserver.Server, through *link.Link, run Controller) *program {
	return &program{base: ctx, controller: run, server: server, link: through, crashed: make(chan error, 1)}
}

type process struct {
	connection *apiserver.Connection
	cancel     context.CancelFunc
}

// kill ends the current process's writes first, so that nothing done on the way out, such as
// releasing a lease, reaches the API.
//
// One whose caches are still filling may read on until they have. A real kill runs none of its code,
// but a cancelled controller-runtime manager spins until they are full, which would hold the clock.
func (s *program) kill() {
	p := s.current
	s.current = nil
	end := func() {
		p.connection.Cut()
		p.cancel()
	}
	if p.connection.Mute() >= syncTime {
		end()
		return
	}
	s.dying.Go(func() {
		time.Sleep(syncTime)
		end()
	})
}

func (s *program) Start(ctx context.Context) error {
	err := s.Stop(ctx)
	s.launch()
	return err
}

func (s *program) Stop(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil {
		s.kill()
	}
	return nil
}

func (s *program) Crashed() <-chan error { return s.crashed }

func (s *program) launch() {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, cancel := context.WithCancel(s.base)
	p := &process{connection: s.server.Connect(), cancel: cancel}
	s.current = p
	s.running.Add(1)
	go s.run(ctx, p)
}

func (s *program) run(ctx context.Context, p *process) {
	err := errors.New("the controller returned while its context was live; it must run until the context is done")
	defer func() {
		if value := recover(); value != nil {
			err = PanicError(value)
		}
		s.running.Add(-1)
		s.crash(p, err)
	}()
	config := p.connection.Config()
	if s.link != nil {
		config.Transport = s.link.Wrap(config.Transport)
	}
	if failure := s.controller(ctx, config); failure != nil {
		err = fmt.Errorf("the controller returned an error: %w", failure)
		if strings.Contains(failure.Error(), "controller with name") && strings.Contains(failure.Error(), "already exists") {
			err = fmt.Errorf("%w\nA manager is started many times here. Pass its options through ctrlruntime.ManagerOptions, from the package fuzz/ctrlruntime", err)
		}
	}
}

// crash reports the end of p, or of the current process if p is nil. What a process does once killed does not count.
func (s *program) crash(p *process, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil || p != nil && p != s.current {
		return
	}
	s.kill()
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
