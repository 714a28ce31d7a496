package auditlog

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evictcheck/evictcheck/internal/observe"
)

// maxDepth is how deep an entry may lie in lists and wrappers.
const maxDepth = 8

// bodies are the large members of an entry or an object, which are parsed only if it turns out to matter.
type bodies struct{ request, response, members []byte }

// readValue takes any JSON value, and finds the entries and objects in it. It reads member by member, so
// that a list of any length needs no memory, and an entry that is cut short still says what it was about.
func (f *file) readValue(in *jsontext.Decoder, depth int) error {
	kind := in.PeekKind()
	if kind != '[' && kind != '{' || depth > maxDepth {
		_, err := in.ReadValue()
		return err
	}
	if _, err := in.ReadToken(); err != nil {
		return err
	}
	if kind == '[' {
		for in.PeekKind() != ']' {
			if err := f.readValue(in, depth+1); err != nil {
				return err
			}
		}
		_, err := in.ReadToken()
		return err
	}
	scratch := &f.scratch[depth]
	e := entry{bodies: bodies{scratch.request[:0], scratch.response[:0], scratch.members[:0]}}
	err := f.readMembers(in, &e, depth)
	if *scratch = e.bodies; in == &f.decoder {
		f.budget.spent = 0
	}
	if _, spooling := errors.AsType[spoolError](err); spooling {
		return err
	}
	if e.cut = err != nil; e.cut {
		return errors.Join(f.takeEntry(&e), err)
	}
	if e.gke != nil {
		e.takeGKE()
	}
	if strings.HasSuffix(e.kind, "List") {
		f.known++
	}
	if e.verb != "" || len(e.members) == 0 {
		return f.takeEntry(&e)
	}
	return f.takeObject(e.kind, append(e.members, '}'))
}

func (f *file) readMembers(in *jsontext.Decoder, e *entry, depth int) error {
	var spare [32]byte
	for in.PeekKind() != '}' {
		quoted, err := in.ReadValue()
		if err != nil {
			return err
		}
		name := append(spare[:0], bytes.Trim(quoted, `"`)...)
		// These hold a list's items, or the entries that a cloud's log wraps: CloudWatch's, Azure Monitor's and Cloud Logging's.
		switch string(name) {
		case "items", "events", "logEvents", "results", "records", "properties", "entries":
			if err := f.readValue(in, depth+1); err != nil {
				return err
			}
			continue
		}
		value, err := in.ReadValue()
		if err != nil {
			return err
		}
		switch string(name) {
		case "message", "@message", "value", "log", "log_s":
			if err := f.readWrapped(value, depth); err != nil {
				return err
			}
		}
		e.take(name, value)
	}
	_, err := in.ReadToken()
	return err
}

// readWrapped reads an entry that a wrapper holds as a string. CloudWatch cuts long ones short.
func (f *file) readWrapped(value jsontext.Value, depth int) error {
	text := unwrapped(value)
	if len(text) == 0 || text[0] != '{' || !bytes.Contains(text, []byte(`"verb"`)) {
		return nil
	}
	err := f.readValue(jsontext.NewDecoder(bytes.NewBuffer(text), observe.Lenient), depth+1)
	if _, syntax := errors.AsType[*jsontext.SyntacticError](err); syntax || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return err
}

// unwrapped is the JSON in a string, or the value itself if it is no string.
func unwrapped(value jsontext.Value) []byte {
	if value.Kind() != '"' {
		return value
	}
	text, _ := jsontext.AppendUnquote(nil, value) // It mends what is not UTF-8.
	return text
}

func stringIn(value jsontext.Value) string {
	if value.Kind() != '"' {
		return ""
	}
	if bytes.IndexByte(value, '\\') < 0 {
		return string(value[1 : len(value)-1])
	}
	return string(unwrapped(value))
}

func timeIn(value jsontext.Value) time.Time {
	text := stringIn(value)
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, text); err == nil && observe.Plausible(t) {
			return t
		}
	}
	return time.Time{}
}

// timeLayouts are the API's own, and those into which a store of logs may have turned it. Each says its zone.
var timeLayouts = []string{time.RFC3339, "2006-01-02 15:04:05Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05 UTC"}

// looseNumbers reads a count that has passed through a store in which all numbers are floats, as Cloud Logging's are, or text.
var looseNumbers = json.WithUnmarshalers(json.JoinUnmarshalers(json.UnmarshalFunc(looseNumber[int64]), json.UnmarshalFunc(looseNumber[int])))

func looseNumber[N int | int64](text []byte, n *N) error {
	whole, err := strconv.ParseInt(strings.TrimSuffix(strings.Trim(string(text), `"`), ".0"), 10, 64)
	*n = N(whole)
	return err
}

// parse reports whether text has the shape of v.
func parse(text []byte, v any) bool {
	return len(text) > 0 && text[0] == '{' && (json.Unmarshal(text, v, observe.Lenient) == nil || json.Unmarshal(text, v, observe.Lenient, looseNumbers) == nil)
}
