// Package subject starts, kills and watches the evictor under test, be it a
// program or a function in this process.
package subject

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/evictcheck/evictcheck/internal/infra/process"
)

// life is one run of the subject, from a start to its death.
type life interface {
	// Kill returns once the subject can do nothing more.
	Kill()
	// Wait returns when it has ended: nil if by Kill, otherwise why.
	Wait() error
}

// Subject implements target.Subject. It does nothing until Start.
type Subject struct {
	launch  func() (life, error)
	crashed chan error
	journal *journal

	mu      sync.Mutex
	current life
	closed  bool
	// relay is set once a Shell has started.
	relay *relay
}

// Program is a subject that runs in a process group of its own.
func Program(supervisor *process.Supervisor, command process.Command) *Subject {
	journal := newJournal(command.Args...)
	command.Output = journal
	return &Subject{crashed: newCrashes(), journal: journal, launch: func() (life, error) { return supervisor.Start(command) }}
}

func newCrashes() chan error { return make(chan error, 16) }

// Log implements target.Logger.
func (s *Subject) Log(from, to time.Time, names []string) string {
	return s.journal.excerpt(from, to, names)
}

// Crashed implements target.Subject.
func (s *Subject) Crashed() <-chan error { return s.crashed }

// Start implements target.Subject.
func (s *Subject) Start(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errors.New("the subject's run has ended")
	}
	if s.current != nil {
		return errors.New("the subject is running already")
	}
	if err := s.outOfReach(); err != nil {
		return err
	}
	started, err := s.launch()
	if err != nil {
		return err
	}
	s.current = started
	go s.await(started)
	return nil
}

func (s *Subject) await(started life) {
	err := started.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == started {
		s.current = nil
	}
	if err != nil {
		select {
		case s.crashed <- err:
		default: // Those still unread say enough.
		}
	}
}

// Stop implements target.Subject.
func (s *Subject) Stop(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kill()
	return s.outOfReach()
}

func (s *Subject) outOfReach() error {
	if s.relay != nil && !s.relay.hungUp() {
		return errOutOfReach
	}
	return nil
}

// Close stops it for good.
func (s *Subject) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.kill()
	if s.relay != nil {
		s.relay.close()
	}
}

func (s *Subject) kill() {
	if s.current != nil {
		s.current.Kill()
		s.current = nil
	}
}
