package scenario

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/evictcheck/evictcheck/internal/text/textfile"
)

// parse turns a file's bytes into the root of each document, or reports why it cannot.
func (d *decoder) parse(data []byte) []*yaml.Node {
	data, err := io.ReadAll(textfile.NewReader(bytes.NewReader(data)))
	if err != nil {
		d.failAt(0, 0, err.Error())
		return nil
	}
	// Files that were joined with cat keep a byte-order mark each.
	text := strings.NewReplacer("\r\n\uFEFF", "\n", "\n\uFEFF", "\n", "\r\n", "\n", "\r", "\n").Replace(string(data))
	if documents, ok := parseJSON(text); ok && utf8.ValidString(text) {
		return documents
	}
	if !d.checkCharacters(text) {
		return nil
	}
	documents, err := parseYAML(text)
	if err != nil {
		// Editors leave tabs on blank lines and before comments, where they mean nothing.
		text = tabsBeforeNothing.ReplaceAllString(text, "$1")
		if documents, err = parseYAML(text); err != nil {
			d.syntaxError(text, err)
		}
	}
	return documents
}

var tabsBeforeNothing = regexp.MustCompile(`(?m)^ *\t[ \t]*(#|$)`)

func parseYAML(text string) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		roots = append(roots, document.Content...)
	}
}

// checkCharacters finds what the YAML parser would refuse without saying where, or misread.
func (d *decoder) checkCharacters(text string) bool {
	line, column, indenting := 1, 0, true
	for i, r := range text {
		column++
		switch {
		case r == '\n':
			line, column, indenting = line+1, 0, true
		case r == utf8.RuneError && !strings.HasPrefix(text[i:], "\uFFFD"):
			d.failAt(line, column, "this is not UTF-8 or UTF-16 text; save the file as UTF-8")
			return false
		case unicode.IsControl(r) && r != '\t':
			d.failAt(line, column, "control character "+strconv.QuoteRune(r)+", which YAML forbids; remove it, or write that escape inside double quotes")
			return false
		case r == '\u00A0' && indenting:
			d.failAt(line, column, "the line is indented with no-break spaces, as web pages copy them; use plain spaces")
			indenting = false
		case r != ' ':
			indenting = false
		}
	}
	return len(d.problems) == 0
}
