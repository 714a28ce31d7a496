package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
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
	if choice := closest(word, choices); choice != "" {
		return "did you mean " + quote(choice) + "?"
	}
	return otherwise
}

// closest returns the choice that word most resembles, or "" if none is near.
func closest(word string, choices []string) string {
	if word == "" || len(word) > 2*maxNameLength {
		return ""
	}
	best, bound := "", min(len(word)/4+1, 3)+1
	for _, choice := range choices {
		if max(len(word)-len(choice), len(choice)-len(word)) >= bound {
			continue
		}
		if d := editDistance(strings.ToLower(word), strings.ToLower(choice)); d < bound && d < len(word) {
			best, bound = choice, d
		}
	}
	return best
}

// editDistance counts insertions, deletions, substitutions and swaps of neighbours.
func editDistance(a, b string) int {
	older, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, above, row = above, row, older
		row[0] = i + 1
		for j := range len(b) {
			cost := 1
			if a[i] == b[j] {
				cost = 0
			}
			row[j+1] = min(above[j+1]+1, row[j]+1, above[j]+cost)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
