package scenario

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/evictcheck/evictcheck/internal/textfile"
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
	if !d.checkCharacters(text) {
		return nil
	}
	if documents, ok := parseJSON(text); ok {
		return documents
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

var (
	tabsBeforeNothing = regexp.MustCompile(`(?m)^ *\t[ \t]*(#|$)`)
	yamlErrorPrefix   = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
)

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
			d.failAt(line, column, "control character "+strconv.QuoteRune(r)+"; remove it, or check that this is a text file")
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

func (d *decoder) syntaxError(text string, err error) {
	lines := strings.SplitAfter(text, "\n")
	number := errorLine(lines, len(text), err)
	indent := func(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t-"))] }
	if strings.Contains(indent(lines[number-1]), "\t") && !strings.HasPrefix(strings.TrimSpace(text), "{") {
		for i, line := range lines {
			if tab := strings.IndexByte(indent(line), '\t'); tab >= 0 {
				d.failAt(i+1, tab+1, "the line is indented with a tab, which YAML forbids; use spaces")
			}
		}
		return
	}
	cause := yamlErrorPrefix.ReplaceAllString(err.Error(), "")
	d.failAt(number, len(indent(lines[number-1]))+1, explainSyntax(cause))
}

// errorLine finds the first line by which the text is wrong. The parser's own
// number is often that of the enclosing block, and sometimes there is none.
func errorLine(lines []string, size int, err error) int {
	const worthSearching = 64 << 10
	if size > worthSearching {
		number := 1
		if match := yamlErrorPrefix.FindStringSubmatch(err.Error()); match != nil {
			number, _ = strconv.Atoi(match[1])
		}
		return min(max(number, 1), len(lines))
	}
	return 1 + sort.Search(len(lines)-1, func(i int) bool {
		_, early := parseYAML(strings.Join(lines[:i+1], ""))
		return early != nil && early.Error() == err.Error()
	})
}

func explainSyntax(cause string) string {
	fix := "check the indentation, and that every field is written \"name: value\""
	switch {
	case strings.Contains(cause, "max depth"):
		return tooDeep
	case strings.Contains(cause, "unknown anchor"):
		cause, fix = "unknown anchor", "define it with &name before *name uses it, or quote a value that starts with *"
	case strings.Contains(cause, "mapping values are not allowed"):
		fix = "check the indentation, and quote a value that contains \": \""
	case strings.Contains(cause, "expected ',' or"), strings.Contains(cause, "expected node content"):
		fix = "look for a missing comma or closing bracket"
	case strings.Contains(cause, "end of stream"), strings.Contains(cause, "document indicator"):
		fix = "look for a missing closing quote"
	case strings.Contains(cause, "cannot start any token"), strings.Contains(cause, "escape"):
		fix = "put the value in single quotes"
	}
	return "invalid YAML: " + cause + "; " + fix
}
