package audit

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/evictcheck/evictcheck/internal/textfile"
)

// maxObjectBytes is well above the 1.5 MiB that etcd stores. A list may be any size.
const maxObjectBytes = 4 << 20

var (
	errTooLarge = fmt.Errorf("an object is larger than the limit of %d MiB", maxObjectBytes>>20)
	errNoKind   = errors.New("an object has no kind; if this is a list from kubectl, it may have been cut short")

	// YAML may start with a brace too, but then its first key has no quotes.
	startsAsJSON = regexp.MustCompile(`^[\s\[]*\{\s*"`)
)

// Read takes the objects in a YAML or JSON file, one at a time; name is what
// errors and warnings call it. It stops at the first error.
func (a *Auditor) Read(name string, r io.Reader) error {
	text := bufio.NewReader(textfile.NewReader(r))
	head, err := text.Peek(text.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: %w", name, err)
	}
	r = text
	if err != nil { // a terminal does not repeat its end of file
		r = io.LimitReader(text, int64(len(head)))
	}
	if !startsAsJSON.Match(head) {
		return a.readYAML(name, r)
	}
	if _, err := a.readJSON(name, r); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// take adds an object that may have been decoded only in part. That is an error
// only for an audited kind: others are free to give the same fields another shape.
func (a *Auditor) take(o *object, mismatch error, list typeMeta, source string) error {
	if o.Kind == "" {
		o.typeMeta = list.ofItems()
	}
	if o.Kind == "" {
		return errors.Join(errNoKind, mismatch)
	}
	if o.misspelt() {
		return fmt.Errorf("%q is not a kind of %s; check its spelling and its capitals", o.Kind, o.APIVersion)
	}
	err := mismatch
	if err == nil || !o.audited() {
		err = a.add(o, source)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", o.ref(), err)
	}
	return nil
}
