package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// jsonReader walks a stream of JSON values, and takes a list's items one by one.
type jsonReader struct {
	*input
	limited *io.LimitedReader
	tokens  *jsontext.Decoder
	// held is what has been read since the start of the current object, which is at heldFrom.
	held     bytes.Buffer
	heldFrom int64
	// line is that of the byte at counted.
	line    int
	counted int64
	// nodes are used again for each object; the first used of them are in the tree.
	nodes []*yaml.Node
	used  int
}

// readJSON goes on past an object that is wrong, but not past broken syntax. It
// returns the token that a list from the API server gives for its next page.
func (in *input) readJSON(r io.Reader) (nextPage string) {
	j := &jsonReader{input: in, limited: &io.LimitedReader{R: r}, line: 1}
	j.tokens = jsontext.NewDecoder(io.TeeReader(j.limited, &j.held), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		j.startObject(0)
		n, err := j.value(true)
		if err == io.EOF && j.limited.N > 0 { //nolint:errorlint // a wrapped one would be in the middle of a value
			return nextPage
		}
		if err != nil {
			j.giveUp(err)
			return ""
		}
		if n.Kind == yaml.ScalarNode && in.chosen {
			in.fail(n.Line, fmt.Errorf("%.80q is not a Kubernetes object", n.Value))
			return ""
		}
		nextPage = peekText(peek(n, "metadata"), "continue")
		in.take(n, typeMeta{})
	}
}

// startObject lets go of the text read so far, and of all but the first nodes.
func (j *jsonReader) startObject(keptNodes int) {
	j.lineAt(j.tokens.InputOffset())
	j.held.Next(int(j.counted - j.heldFrom))
	j.heldFrom, j.used, j.limited.N = j.counted, keptNodes, maxObjectBytes
}

// lineAt takes offsets that do not go back.
func (j *jsonReader) lineAt(offset int64) int {
	if offset > j.counted {
		j.line += bytes.Count(j.held.Bytes()[j.counted-j.heldFrom:offset-j.heldFrom], []byte("\n"))
		j.counted = offset
	}
	return j.line
}

func (j *jsonReader) giveUp(err error) {
	line := j.lineAt(j.tokens.InputOffset())
	syntax, invalid := errors.AsType[*jsontext.SyntacticError](err)
	switch ended := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); {
	case ended && j.limited.N == 0:
		err = errTooLarge
	case ended:
		err = errCutShort
	case invalid:
		line, err = j.lineAt(min(syntax.ByteOffset, j.heldFrom+int64(j.held.Len()))), fmt.Errorf("invalid JSON: %w", syntax.Err)
		// Whether this is a workload may show only further on.
		_, _ = j.held.ReadFrom(j.limited)
	default:
		j.fail(line, err)
		return
	}
	j.unparsed(j.held.Bytes(), line, err)
}

// value parses the next value. At the top, a list's items are taken as they come, and left out of the tree.
func (j *jsonReader) value(top bool) (*yaml.Node, error) {
	n, kind, err := j.token()
	switch {
	case err != nil:
	case kind == '[' && top:
		err = j.items(typeMeta{})
	case kind == '[' || kind == '{':
		err = j.content(n, top)
	}
	return n, err
}

func (j *jsonReader) content(n *yaml.Node, top bool) error {
	for j.more() {
		if top && j.atItems(n) {
			list, _, err := j.token()
			if err == nil {
				err = j.items(typeOf(n))
			}
			if err != nil {
				return err
			}
			n.Content = append(n.Content, list)
			continue
		}
		child, err := j.value(false)
		if err != nil {
			return err
		}
		n.Content = append(n.Content, child)
	}
	_, err := j.tokens.ReadToken()
	return err
}

// atItems reports whether the items of a list come next. kubectl prints its kind only after them.
func (j *jsonReader) atItems(object *yaml.Node) bool {
	if len(object.Content)%2 == 0 || object.Content[len(object.Content)-1].Value != "items" || j.tokens.PeekKind() != '[' {
		return false
	}
	kind := peekText(object, "kind")
	return kind == "" || strings.HasSuffix(kind, "List")
}

// items takes a list's objects, after its opening bracket.
func (j *jsonReader) items(list typeMeta) error {
	for kept := j.used; j.more(); {
		j.startObject(kept)
		n, err := j.value(false)
		if err != nil {
			return err
		}
		j.take(n, list)
	}
	_, err := j.tokens.ReadToken()
	return err
}

func (j *jsonReader) more() bool {
	next := j.tokens.PeekKind()
	return next != ']' && next != '}'
}

// token makes a node of the next token, with no content yet.
func (j *jsonReader) token() (*yaml.Node, jsontext.Kind, error) {
	token, err := j.tokens.ReadToken()
	if err != nil {
		return nil, 0, err
	}
	if j.used == len(j.nodes) {
		j.nodes = append(j.nodes, new(yaml.Node))
	}
	n := j.nodes[j.used]
	j.used++
	n.Kind, n.Style, n.Tag, n.Value, n.Content = yaml.ScalarNode, yaml.DoubleQuotedStyle, "", "", n.Content[:0]
	n.Line = j.lineAt(j.tokens.InputOffset())
	kind := token.Kind()
	switch kind {
	case '{':
		n.Kind = yaml.MappingNode
	case '[':
		n.Kind = yaml.SequenceNode
	case 'n':
		n.Tag = tagNull
	case '"':
		n.Tag, n.Value = tagString, token.String()
	case '0':
		n.Tag, n.Value = tagFloat, token.String()
	default:
		n.Tag, n.Value = tagBool, token.String()
	}
	return n, kind, nil
}
