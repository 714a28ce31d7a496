package audit

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// jsonReader walks a stream of JSON values, decoding a list's items one by one.
type jsonReader struct {
	*Auditor
	source string
	input  *io.LimitedReader
	tokens *json.Decoder
	// next is the token that a list from the API server gives for its next page.
	next string
}

func (a *Auditor) readJSON(source string, r io.Reader) (nextPage string, err error) {
	j := jsonReader{Auditor: a, source: source, input: &io.LimitedReader{R: r}}
	j.tokens = json.NewDecoder(j.input)
	for {
		j.renewLimit()
		token, err := j.tokens.Token()
		switch {
		case errors.Is(err, io.EOF) && j.input.N > 0:
			return j.next, nil
		case err != nil:
		case token == json.Delim('{'):
			err = j.document()
		case token == json.Delim('['):
			err = j.items(typeMeta{})
		default:
			err = fmt.Errorf("%v is not a Kubernetes object", token)
		}
		if err != nil {
			return "", j.explain(err)
		}
	}
}

func (j *jsonReader) renewLimit() { j.input.N = maxObjectBytes }

func (j *jsonReader) explain(err error) error {
	_, syntax := errors.AsType[*json.SyntaxError](err)
	switch ended := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); {
	case ended && j.input.N == 0:
		return errTooLarge
	case ended:
		return errors.New("the JSON ends early; it may have been cut short")
	case syntax:
		return fmt.Errorf("invalid JSON in the value after byte %d: %w", j.tokens.InputOffset(), err)
	}
	return err
}

// document reads an object or a list, after its opening brace.
func (j *jsonReader) document() error {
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
			mismatch = errors.Join(mismatch, json.Unmarshal(value, &page))
			fallthrough
		case "apiVersion", "kind", "spec", "status":
			isObject = true
			mismatch = errors.Join(mismatch, plainMismatch(json.Unmarshal(fmt.Appendf(nil, "{%q:%s}", field, value), &o)))
		}
	}
	if _, err := j.tokens.Token(); err != nil {
		return err
	}
	if j.next = page.Continue; isList || !isObject {
		return nil
	}
	return j.take(&o, mismatch, typeMeta{}, j.source)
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
	for n := 1; j.tokens.More(); n++ {
		j.renewLimit()
		var o object
		err := j.tokens.Decode(&o)
		if _, mismatch := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !mismatch {
			return err
		}
		if err := j.take(&o, plainMismatch(err), list, j.source); err != nil {
			return fmt.Errorf("item %d: %w", n, err)
		}
	}
	_, err := j.tokens.Token()
	return err
}

// plainMismatch words a type error without Go's types.
func plainMismatch(err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a JSON %s", strings.ReplaceAll(mismatch.Field, "podSpec.", ""), mismatch.Value)
	}
	return err
}
