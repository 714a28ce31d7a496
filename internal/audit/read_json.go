package audit

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// jsonReader walks a stream of JSON values, decoding a list's items one by one.
type jsonReader struct {
	*input
	limited *io.LimitedReader
	lines   lineCounter
	tokens  *json.Decoder
	// next is the token that a list from the API server gives for its next page.
	next string
}

// readJSON goes on past an object that is wrong, but not past broken syntax.
func (in *input) readJSON(r io.Reader) (nextPage string) {
	j := jsonReader{input: in, limited: &io.LimitedReader{R: r}}
	j.tokens = json.NewDecoder(io.TeeReader(j.limited, &j.lines))
	for {
		j.renewLimit()
		token, err := j.tokens.Token()
		switch {
		case errors.Is(err, io.EOF) && j.limited.N > 0:
			return j.next
		case err != nil:
		case token == json.Delim('{'):
			err = j.document(j.lines.at(j.tokens.InputOffset() - 1))
		case token == json.Delim('['):
			err = j.items(typeMeta{})
		default:
			err = fmt.Errorf("%v is not a Kubernetes object", token)
		}
		if err != nil {
			j.giveUp(err)
			return ""
		}
	}
}

func (j *jsonReader) renewLimit() { j.limited.N = maxObjectBytes }

func (j *jsonReader) giveUp(err error) {
	line := j.lines.at(j.tokens.InputOffset())
	_, syntax := errors.AsType[*json.SyntaxError](err)
	switch ended := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); {
	case ended && j.limited.N == 0:
		err = errTooLarge
	case ended:
		err = errors.New("the JSON ends early; it may have been cut short")
	case syntax:
		line, err = j.lines.ofSyntaxError(err), fmt.Errorf("invalid JSON: %w", err)
	}
	j.fail(line, err)
}

// document reads an object or a list, after its opening brace.
func (j *jsonReader) document(line int) error {
	var o object
	var page struct {
		Continue string `json:"continue"`
	}
	var mismatch error
	isList, isObject := false, false
	for j.tokens.More() {
		field, err := j.tokens.Token()
		if err != nil {
			return err
		}
		if field == "items" && (o.Kind == "" || strings.HasSuffix(o.Kind, "List")) {
			isList = true
			if err := j.listField(o.typeMeta); err != nil {
				return err
			}
			continue
		}
		var value json.RawMessage
		if err := j.tokens.Decode(&value); err != nil {
			return err
		}
		switch field {
		case "metadata":
			_ = json.Unmarshal(value, &page) // only a list has a next page
			fallthrough
		case "apiVersion", "kind", "spec", "status":
			isObject = true
			mismatch = cmp.Or(mismatch, plainMismatch(json.Unmarshal(fmt.Appendf(nil, "{%q:%s}", field, value), &o)))
		}
	}
	if _, err := j.tokens.Token(); err != nil {
		return err
	}
	if j.next = page.Continue; isObject && !isList {
		j.take(&o, mismatch, typeMeta{}, line)
	}
	return nil
}

func (j *jsonReader) listField(list typeMeta) error {
	token, err := j.tokens.Token()
	if err != nil || token == nil {
		return err
	}
	if token != json.Delim('[') {
		return errors.New("items must be a list")
	}
	return j.items(list)
}

// items reads a list's objects, after its opening bracket.
func (j *jsonReader) items(list typeMeta) error {
	for j.tokens.More() {
		j.renewLimit()
		var o object
		start := j.tokens.InputOffset()
		err := j.tokens.Decode(&o)
		if _, mismatch := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !mismatch {
			return err
		}
		j.take(&o, plainMismatch(err), list, j.lines.at(start))
	}
	_, err := j.tokens.Token()
	return err
}

// plainMismatch words a type error without Go's types.
func plainMismatch(err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := cmp.Or(strings.NewReplacer("podSpec.", "", "typeMeta.", "").Replace(mismatch.Field), "an object")
		return fmt.Errorf("%s cannot be a JSON %s", field, mismatch.Value)
	}
	return err
}
