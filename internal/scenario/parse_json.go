package scenario

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// parseJSON reads one or more JSON values into the tree that YAML would give.
// The YAML parser refuses some valid JSON: "\/", surrogate pairs, and values
// that follow one another as jq prints them.
func parseJSON(text string) ([]*yaml.Node, bool) {
	p := jsonParser{text: text, tokens: json.NewDecoder(strings.NewReader(text)), line: 1, column: 1}
	p.tokens.UseNumber()
	var roots []*yaml.Node
	for p.tokens.More() {
		root, ok := p.value(0)
		if !ok {
			return nil, false
		}
		roots = append(roots, root)
	}
	return roots, strings.TrimSpace(text[p.tokens.InputOffset():]) == ""
}

type jsonParser struct {
	text                 string
	tokens               *json.Decoder
	offset, line, column int
}

func (p *jsonParser) value(depth int) (*yaml.Node, bool) {
	p.advance()
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Line: p.line, Column: p.column}
	token, err := p.tokens.Token()
	if err != nil || depth > maxDepth {
		return nil, false
	}
	switch token {
	case nil:
		n.Tag, n.Value = "!!null", "null"
		return n, true
	case json.Delim('{'):
		n.Kind, n.Tag = yaml.MappingNode, "!!map"
	case json.Delim('['):
		n.Kind, n.Tag = yaml.SequenceNode, "!!seq"
	default:
		n.Value = fmt.Sprint(token)
		return n, true
	}
	for p.tokens.More() {
		child, ok := p.value(depth + 1)
		if !ok {
			return nil, false
		}
		n.Content = append(n.Content, child)
	}
	_, err = p.tokens.Token()
	return n, err == nil
}

// advance moves the line and column to the start of the next token.
func (p *jsonParser) advance() {
	next := len(p.text) - len(strings.TrimLeft(p.text[p.tokens.InputOffset():], " \t\r\n,:"))
	passed := p.text[p.offset:next]
	if last := strings.LastIndexByte(passed, '\n'); last >= 0 {
		p.line, p.column, passed = p.line+strings.Count(passed, "\n"), 1, passed[last+1:]
	}
	p.offset, p.column = next, p.column+utf8.RuneCountInString(passed)
}
