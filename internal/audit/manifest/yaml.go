package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// yamlReader cuts a stream into documents, and a document that is too large to
// parse whole into the items of its list. The parser cannot stream by itself.
type yamlReader struct {
	*input
	document, item chunk
	// cutting is set once the document has proved too large.
	cutting, inItems bool
	// itemStart is the indentation and dash of the list's items.
	itemStart []byte
}

// chunk is some lines of the file, from line first.
type chunk struct {
	text  []byte
	first int
}

func (c *chunk) add(line []byte, number int) {
	if len(c.text) == 0 {
		c.first = number
	}
	c.text = append(append(c.text, line...), '\n')
}

// readYAML goes on past a document or an item that is wrong, but not past one that is too large.
func (in *input) readYAML(r io.Reader) {
	y := yamlReader{input: in}
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxObjectBytes)
	lines.Split(scanLines)
	number := 1
	for ; lines.Scan(); number++ {
		if !y.line(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")), number) {
			return
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		y.unparsed(y.document.text, number, errTooLarge)
	case err != nil:
		y.fail(0, err)
	default:
		y.endDocument()
	}
}

// scanLines also ends a line at a lone carriage return, as YAML does.
func scanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if end := bytes.IndexAny(data, "\r\n"); end >= 0 && end+1 < len(data) && data[end] == '\r' && data[end+1] != '\n' {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}

// startsWith reports whether line has that indicator, followed by a space or nothing.
func startsWith(line, indicator []byte) bool {
	rest, found := bytes.CutPrefix(line, indicator)
	return found && (len(rest) == 0 || rest[0] == ' ' || rest[0] == '\t')
}

// line reports whether reading can go on.
func (y *yamlReader) line(line []byte, number int) bool {
	switch {
	case startsWith(line, []byte("...")), startsWith(line, []byte("%YAML")):
		y.endDocument()
		return true
	case startsWith(line, []byte("---")):
		y.endDocument()
	case y.name == Stdin && y.template == "" && bytes.HasPrefix(line, helmSource):
		y.template = templatePath(string(bytes.TrimSpace(line[len(helmSource):])))
	}
	if y.cutting {
		return y.cut(line, number)
	}
	if y.document.add(line, number); len(y.document.text) <= maxObjectBytes {
		return true
	}
	held := y.document
	y.document, y.cutting = chunk{}, true
	for line := range bytes.Lines(held.text) {
		if !y.cut(line[:len(line)-1], held.first) {
			return false
		}
		held.first++
	}
	return true
}

var itemsField = regexp.MustCompile(`^items:\s*(#.*)?$`)

// cut files a line under the current item, or under what surrounds the list. It reports whether that has room.
func (y *yamlReader) cut(line []byte, number int) bool {
	content := bytes.TrimLeft(line, " ")
	if y.inItems && len(content) > 0 && content[0] != '#' {
		if y.itemStart == nil && startsWith(content, []byte("-")) {
			y.itemStart = bytes.Clone(line[:len(line)-len(content)+1])
		}
		next := y.itemStart != nil && startsWith(line, y.itemStart)
		if next || len(content) == len(line) {
			y.endItem()
			y.inItems = next
		}
	}
	into := &y.item
	if !y.inItems {
		into, y.inItems = &y.document, itemsField.Match(line)
	}
	if into.add(line, number); len(into.text) > maxObjectBytes {
		y.unparsed(into.text, into.first, errTooLarge)
		return false
	}
	return true
}

func (y *yamlReader) endItem() {
	if len(y.item.text) > 0 {
		y.parse(y.item)
	}
	y.item.text = y.item.text[:0]
}

func (y *yamlReader) endDocument() {
	y.endItem()
	y.parse(y.document)
	y.document.text, y.cutting, y.inItems, y.itemStart = y.document.text[:0], false, false, nil
	y.template = ""
}

// parse takes a chunk that holds an object, a list object, or a bare list of objects.
func (y *yamlReader) parse(c chunk) {
	var document yaml.Node
	err := yaml.Unmarshal(c.text, &document)
	if err == nil {
		err = expand(&document, c)
	}
	if err != nil {
		y.unparsed(c.text, c.first, fmt.Errorf("invalid YAML: %w", c.reword(err)))
		return
	}
	for _, root := range document.Content {
		if isMapping(root) && isPlaceholder(root) { // a template that is one include
			y.reject(root, &flaw{root.Line, "this is not an object", true})
			continue
		}
		y.take(root, typeMeta{})
	}
}

var lineNumber = regexp.MustCompile(`line \d+`)

// reword makes the parser's line numbers those of the file, and names a likely cause.
func (c chunk) reword(err error) error {
	text := lineNumber.ReplaceAllStringFunc(strings.TrimPrefix(err.Error(), "yaml: "), func(match string) string {
		number, _ := strconv.Atoi(strings.TrimPrefix(match, "line "))
		return fmt.Sprint("line ", c.first+number-1)
	})
	switch has := func(part string) bool { return bytes.Contains(c.text, []byte(part)) }; {
	case has("\n\t"):
		text += "; indent with spaces, not tabs"
	case has("\u00A0"):
		text += "; replace no-break spaces with plain ones"
	case bytes.HasPrefix(c.text, []byte("```")), has("\n```"):
		text += "; remove the Markdown fence"
	}
	return errors.New(text)
}
