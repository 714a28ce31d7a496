package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/evictcheck/evictcheck/internal/text/spelling"
)

// problem is one thing that is wrong with a file or a scenario.
type problem struct {
	position Position
	// step counts from 1; it is 0 for a problem outside the steps.
	step int
	// path leads from the step's action, or else from the scenario, to the
	// value at fault, as in "tolerations.0.effect". It may be empty.
	path    string
	message string
}

func (p problem) Error() string {
	text := p.message
	if p.step > 0 {
		text = fmt.Sprintf("step %d: %s", p.step, text)
	}
	if place := p.position.String(); place != "" {
		text = place + ": " + text
	}
	return text
}

// problems collects up to maxProblems, and one more to show that there are others.
type problems []problem

func (ps problems) full() bool { return len(ps) > maxProblems }

func (ps *problems) add(p problem) {
	if !ps.full() {
		*ps = append(*ps, p)
	}
}

// err gives one problem a line, in the order of the file, or nil.
func (ps problems) err() error {
	slices.SortStableFunc(ps, func(a, b problem) int {
		return cmp.Or(cmp.Compare(a.position.Line, b.position.Line), cmp.Compare(a.position.Column, b.position.Column))
	})
	var errs []error
	for i, p := range ps {
		if i == maxProblems {
			p = problem{position: Position{File: p.position.File}, message: fmt.Sprintf("stopped after %d errors", maxProblems)}
		}
		errs = append(errs, p)
	}
	return errors.Join(errs...)
}

// quote makes a user's text safe and short enough for a message.
func quote(text string) string {
	const longest = 80
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "..."
	}
	return strconv.Quote(text)
}

// didYouMean ends a message with the choice that word is a slip for, or else with otherwise.
func didYouMean(word string, choices []string, otherwise string) string {
	if choice := spelling.Closest(word, choices); choice != "" {
		return "did you mean " + quote(choice) + "?"
	}
	return otherwise
}
