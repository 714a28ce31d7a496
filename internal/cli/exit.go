package cli

import (
	"errors"
	"fmt"

	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/report"
)

const (
	exitOK       = report.ExitOK
	exitFailed   = report.ExitFailed
	exitBadInput = 2
	exitUnjudged = report.ExitUnjudged
)

// exitError ends the program with a status, and with a message if err is set.
// Any other error that a command returns means that it could not judge.
type exitError struct {
	status int
	err    error
}

func (e *exitError) Error() string {
	if e.err == nil {
		return fmt.Sprint("exit status ", e.status)
	}
	return e.err.Error()
}

func (e *exitError) Unwrap() error { return e.err }

// badInput marks an error as the user's to mend. It passes nil through.
func badInput(err error) error {
	if err == nil {
		return nil
	}
	return &exitError{exitBadInput, err}
}

// exitWith ends a command whose results have been printed. If something else
// went wrong too, that is said, but a failed scenario outranks it.
func exitWith(status int, trouble error) error {
	if trouble != nil && status != exitFailed {
		status = exitUnjudged
	}
	if status == exitOK {
		return nil
	}
	return &exitError{status, trouble}
}

func statusOf(err error) int {
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit.status
	}
	if _, ok := errors.AsType[*assets.InputError](err); ok {
		return exitBadInput
	}
	return exitUnjudged
}
