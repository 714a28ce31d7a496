package auditlog

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/evictcheck/evictcheck/internal/observe"
	"github.com/evictcheck/evictcheck/internal/text/textfile"
)

const (
	// longLine is the length from which a line is not held in memory.
	longLine = 1 << 20
	// maxValue bounds one entry, or one document of YAML. A list of entries in JSON may be any size.
	maxValue = 64 << 20
)

var (
	errTooLarge = fmt.Errorf("an entry, or a document of YAML, is larger than the limit of %d MiB", maxValue>>20)

	// A document spreads over lines. A log's line may be cut anywhere, but the next one is never indented.
	startsDocument = regexp.MustCompile(`^\s*(\[\s*[{\[\]]|\{\s*\n|\{[^\n]*[,{\[]\s*\n(\s|"|\{[^\n]*\},\s*\n|\{[^\n]*\}\s*\]))`)
	startsYAML     = regexp.MustCompile(`^(\s*((#|---)[^\r\n]*)?[\r\n])*(apiVersion|kind|items|metadata|insertId):\s`)

	entryOpening = []byte(`{"kind":"Event",`)
)

// file is one input in the reading.
type file struct {
	*Reader
	name    string
	decoder jsontext.Decoder
	budget  budget
	// known counts the entries and the objects in it, of whatever use, and last is the time of the latest entry.
	known int
	last  time.Time
	// undated are the sightings of entries since then that were cut off before their times.
	undated []observe.Sighting
	// timeless counts the whole entries whose times cannot be read.
	timeless int
	// damaged counts the lines that could not be read to their end.
	damaged, firstDamaged int
	// scratch has an entry's bodies for each depth of wrapping.
	scratch [maxDepth + 1]bodies
}

// Read reads one log or dump, which may be gzipped. Errors begin with name.
func (r *Reader) Read(name string, in io.Reader) error {
	f := &file{Reader: r, name: name}
	empty, err := f.read(in)
	r.fed, err = r.fed || f.known > 0, cmp.Or(f.dateCut(time.Time{}), err)
	if spooling, ok := errors.AsType[spoolError](err); ok {
		return spooling.error
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF) && f.known > 0:
		r.note("%s: it ends early, and was read up to there", name)
	case err != nil:
		return InputError{fmt.Errorf("%s: %w", name, err)}
	case f.timeless > 0 && f.known == 0:
		return InputError{fmt.Errorf("%s: no entry has a time like 2026-01-31T22:00:00Z", name)}
	case f.timeless > 0:
		r.note("%s: passed over the entries that have no time like 2026-01-31T22:00:00Z: %d", name, f.timeless)
	case f.known == 0 && !empty:
		return InputError{fmt.Errorf("%s: %w", name, errNothing)}
	}
	if f.damaged == 1 {
		r.note("%s:%d: the line is cut short or damaged", name, f.firstDamaged)
	} else if f.damaged > 1 {
		r.note("%s:%d: this line and %d more are cut short or damaged", name, f.firstDamaged, f.damaged-1)
	}
	return nil
}

func (f *file) read(in io.Reader) (empty bool, err error) {
	raw := bufio.NewReaderSize(in, 1<<16)
	if in = raw; peeks(raw, "\x1f\x8b") {
		if in, err = gzip.NewReader(raw); err != nil {
			return false, err
		}
	}
	text := bufio.NewReaderSize(textfile.NewReader(in), longLine)
	head, err := text.Peek(1 << 16)
	if err != nil { // Peek has taken the error, and a terminal does not repeat its end of file.
		text = bufio.NewReaderSize(io.MultiReader(bytes.NewReader(head), failing{err}), len(head)+1)
	}
	switch {
	case len(bytes.TrimSpace(head)) == 0 && errors.Is(err, io.EOF):
		return true, nil
	case startsYAML.Match(head):
		return false, f.readYAML(text)
	case startsDocument.Match(head):
		return false, f.readDocument(text)
	}
	return false, f.readLines(text)
}

func peeks(in *bufio.Reader, prefix string) bool {
	head, _ := in.Peek(len(prefix))
	return string(head) == prefix
}

func (f *file) readYAML(text io.Reader) error {
	f.budget = budget{in: text}
	documents := yaml.NewYAMLReader(bufio.NewReader(&f.budget))
	for number := 1; ; number++ {
		f.budget.spent = 0
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if document, err = yaml.ToJSON(append([]byte("\n#\n"), document...)); err != nil {
			return fmt.Errorf("document %d is not valid YAML%s", number, yamlLine(err))
		}
		if err := f.readValues(bytes.NewBuffer(document)); err != nil {
			return err
		}
	}
}

// yamlLine leaves out the rest of the parser's words, which may quote a secret.
func yamlLine(err error) string {
	var line int
	if _, scanErr := fmt.Sscanf(err.Error(), "yaml: line %d:", &line); scanErr == nil {
		return fmt.Sprint(" at its line ", line-2)
	}
	return ""
}

func (f *file) readDocument(text io.Reader) error {
	f.budget = budget{in: text}
	err := f.readValues(&f.budget)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && !errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("it is not valid JSON at byte %d", syntax.ByteOffset)
	} else if ok {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (f *file) readLines(text *bufio.Reader) error {
	for number := 1; ; number++ {
		line, readErr := text.ReadSlice('\n')
		// What comes before the JSON is a time or a stream's name, as CloudWatch puts there.
		start := bytes.IndexByte(line, '{')
		var err error
		switch {
		case errors.Is(readErr, bufio.ErrBufferFull):
			rest := &restOfLine{in: text}
			f.budget = budget{in: io.MultiReader(bytes.NewReader(bytes.Clone(line[max(start, 0):])), rest)}
			if err = f.readValues(&f.budget); !errors.Is(err, errTooLarge) {
				_, readErr = io.Copy(io.Discard, &f.budget)
			}
		case start >= 0:
			if err = f.readValues(bytes.NewBuffer(line[start:])); err != nil {
				// A server that was killed in mid-line writes its next entry right after.
				if next := bytes.LastIndex(line, entryOpening); next > start {
					_ = f.readValues(bytes.NewBuffer(line[next:]))
				}
			}
		}
		if _, syntax := errors.AsType[*jsontext.SyntacticError](err); syntax || errors.Is(err, io.ErrUnexpectedEOF) {
			if f.damaged++; f.damaged == 1 {
				f.firstDamaged = number
			}
		} else if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		} else if readErr != nil {
			return readErr
		}
	}
}

func (f *file) readValues(in io.Reader) error {
	f.decoder.Reset(in, observe.Lenient)
	for {
		if err := f.readValue(&f.decoder, 0); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// budget fails once too much has been read since it was last renewed.
type budget struct {
	in    io.Reader
	spent int
}

func (b *budget) Read(p []byte) (int, error) {
	if b.spent > maxValue {
		return 0, errTooLarge
	}
	n, err := b.in.Read(p)
	b.spent += n
	return n, err
}

// restOfLine ends after the next line feed.
type restOfLine struct {
	in   *bufio.Reader
	over bool
}

func (r *restOfLine) Read(p []byte) (int, error) {
	if r.over {
		return 0, io.EOF
	}
	if _, err := r.in.Peek(1); err != nil {
		return 0, err
	}
	ready, _ := r.in.Peek(min(r.in.Buffered(), len(p)))
	if end := bytes.IndexByte(ready, '\n'); end >= 0 {
		ready, r.over = ready[:end+1], true
	}
	return r.in.Discard(copy(p, ready))
}

type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }
