package manifest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"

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
	errCutShort = errors.New("the JSON ends early; it may have been cut short")

	// YAML may start with a brace too, but then its first key has no quotes.
	startsAsJSON = regexp.MustCompile(`^[\s\[]*\{\s*"`)
)

// Reader hands objects to Take, and keeps account of all that it did not.
type Reader struct {
	Take func(Object)
	// Detailed gives objects their [Detail], which only a rehearsal needs.
	Detailed bool

	Counts     Counts
	PassedOver []PassedOver
	Unexamined []Unexamined
	// Problems are the broken objects and unreadable files that were found under folders.
	Problems []Problem
	// Unread and DevicesUnread list the resources that a cluster would not list.
	Unread, DevicesUnread []string

	// visited has the real path of each file and folder, so that links lead to it once.
	visited map[string]bool
	shapes  shapes
}

// Counts says how many objects were read. Other is those that hold no pod template.
type Counts struct {
	Pods      int `json:"pods"`
	Nodes     int `json:"nodes"`
	Workloads int `json:"workloads"`
	Claims    int `json:"claims,omitempty"`
	Other     int `json:"other"`
}

// PassedOver is a file that was not audited, or not all of it.
type PassedOver struct {
	File   string `json:"file"`
	Reason Reason `json:"reason"`
}

// Unexamined is something that holds tolerations, whose pods an audit cannot tell.
type Unexamined struct {
	Source string `json:"source"`
	Object Ref    `json:"object,omitzero"`
	// Path leads to the first of them. It is empty for a template or a patch.
	Path  string `json:"path,omitempty"`
	Place Place  `json:"-"`
}

// Reason is why a file was passed over.
type Reason string

const (
	NotAnObject Reason = "not-an-object"
	Unrendered  Reason = "template"
	// Patch is one that may set tolerations, which only a build would show.
	Patch Reason = "patch"
)

// Problem is input that should have been audited, and could not be.
type Problem struct {
	Place Place
	Err   error
}

func (p Problem) Error() string {
	if p.Place.File == "" {
		return p.Err.Error()
	}
	return fmt.Sprintf("%s: %v", p.Place, p.Err)
}

func (p Problem) Unwrap() error { return p.Err }

// Join makes one error of problems, with a line for each; nil if there are none.
func Join(problems []Problem) error {
	errs := make([]error, len(problems))
	for i, p := range problems {
		errs[i] = p
	}
	return errors.Join(errs...)
}

// Read takes the objects in a YAML or JSON file that the user chose; name is
// what errors and warnings call it. Its error has a line for each object that is wrong.
func (r *Reader) Read(name string, text io.Reader) error {
	in := &input{Reader: r, name: name, chosen: true}
	return Join(in.read(text))
}

// input is a file that is being read, or without a name a page of a cluster's list.
type input struct {
	*Reader
	name string
	// chosen input is meant to be manifests. What a search found may be anything.
	chosen bool

	// audited and others say whether it has given objects of each sort.
	audited, others bool
	reason          Reason
	// hidesTolerations means that what was passed over for that reason has some.
	hidesTolerations bool
	// template is the chart's file that Helm rendered the current document from.
	template string
	problems []Problem
	// untold counts the problems beyond maxProblems.
	untold int
}

func (in *input) read(r io.Reader) []Problem {
	text := bufio.NewReader(textfile.NewReader(r))
	head, err := text.Peek(text.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		in.fail(0, err)
		return in.problems
	}
	r = text
	if err != nil { // a terminal does not repeat its end of file
		r = io.LimitReader(text, int64(len(head)))
	}
	if remedy := printedForPeople(head); in.chosen && remedy != nil {
		in.fail(0, remedy)
	} else if startsAsJSON.Match(head) {
		in.readJSON(r)
	} else {
		in.readYAML(r)
	}
	if in.reason == "" && !in.audited && !in.others && len(in.problems) == 0 {
		in.reason = NotAnObject
	}
	if in.reason != "" {
		in.passOver(in.name, in.reason, in.hidesTolerations || in.reason == Patch)
	}
	if in.untold > 0 {
		return append(in.problems, Problem{Place{File: in.name}, fmt.Errorf("and %d more", in.untold)})
	}
	return in.problems
}

func (r *Reader) passOver(file string, reason Reason, hidesTolerations bool) {
	r.PassedOver = append(r.PassedOver, PassedOver{file, reason})
	if hidesTolerations {
		r.Unexamined = append(r.Unexamined, Unexamined{Source: file, Place: Place{File: file}})
	}
}

// place is where a user would edit what begins at that line.
func (in *input) place(line int) Place {
	if in.template != "" {
		return Place{File: in.template}
	}
	return Place{in.name, line}
}

func (in *input) fail(line int, err error) {
	if len(in.problems) == maxProblems {
		in.untold++
		return
	}
	if in.template != "" {
		err = fmt.Errorf("%w (rendered from %s)", err, in.template)
	}
	in.problems = append(in.problems, Problem{Place{in.name, line}, err})
}
