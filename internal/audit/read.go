package audit

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"

	"github.com/evictcheck/evictcheck/internal/text/textfile"
)

const (
	// maxObjectBytes is well above the 1.5 MiB that etcd stores. A list may be any size.
	maxObjectBytes = 4 << 20
	// maxProblems is how many errors are told of one file.
	maxProblems = 100
)

var (
	errTooLarge = fmt.Errorf("an object is larger than the limit of %d MiB", maxObjectBytes>>20)
	errNoKind   = errors.New("an object has no kind; if this is a list from kubectl, it may have been cut short")

	// YAML may start with a brace too, but then its first key has no quotes.
	startsAsJSON = regexp.MustCompile(`^[\s\[]*\{\s*"`)
)

// Read takes the objects in a YAML or JSON file, one at a time; name is what
// errors and warnings call it. Its error has a line for each object that is wrong.
func (a *Auditor) Read(name string, r io.Reader) error {
	in := &input{Auditor: a, name: name}
	text := bufio.NewReader(textfile.NewReader(r))
	head, err := text.Peek(text.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: %w", name, err)
	}
	r = text
	if err != nil { // a terminal does not repeat its end of file
		r = io.LimitReader(text, int64(len(head)))
	}
	if startsAsJSON.Match(head) {
		in.readJSON(r)
	} else {
		in.readYAML(r)
	}
	return in.err()
}

// input is a file that is being read, or without a name a page of a cluster's list.
type input struct {
	*Auditor
	name     string
	problems []error
	// untold counts the problems beyond maxProblems.
	untold int
}

// place names a line of the input, or for 0 all of it.
func (in *input) place(line int) string {
	if in.name == "" || line == 0 {
		return in.name
	}
	return in.name + ":" + strconv.Itoa(line)
}

func (in *input) fail(line int, err error) {
	switch {
	case len(in.problems) == maxProblems:
		in.untold++
	case in.name == "":
		in.problems = append(in.problems, err)
	default:
		in.problems = append(in.problems, fmt.Errorf("%s: %w", in.place(line), err))
	}
}

func (in *input) err() error {
	err := errors.Join(in.problems...)
	if in.untold > 0 {
		err = fmt.Errorf("%w\nand %s", err, count(in.untold, "more error"))
	}
	return err
}

// take adds an object that may have been decoded only in part. That is an error
// only for an audited kind: others are free to give the same fields another shape.
func (in *input) take(o *object, mismatch error, list typeMeta, line int) {
	if mismatch == nil && o.bare() {
		return
	}
	if o.Kind == "" {
		o.typeMeta = list.ofItems()
	}
	switch {
	case o.Kind == "" && mismatch != nil:
		in.fail(line, mismatch)
	case o.Kind == "":
		in.fail(line, errNoKind)
	case o.misspelt():
		in.fail(line, fmt.Errorf("%q is not a kind of %s; check its spelling and its capitals", o.Kind, o.APIVersion))
	case mismatch != nil && o.audited():
		in.fail(line, fmt.Errorf("%s: %w", o.ref(), mismatch))
	default:
		if err := in.add(o, in.place(line)); err != nil {
			in.fail(line, fmt.Errorf("%s: %w", o.ref(), err))
		}
	}
}
