package audit

import (
	"bytes"
	"encoding/json"
	"errors"
)

// lineCounter turns offsets in the JSON that is written to it into line numbers.
// It holds only what lies beyond the last offset asked for, so offsets may not go back.
type lineCounter struct {
	ahead  bytes.Buffer
	offset int64
	breaks int
}

func (c *lineCounter) Write(p []byte) (int, error) { return c.ahead.Write(p) }

// at returns the line of the first value that starts at or after offset.
func (c *lineCounter) at(offset int64) int {
	c.pass(int(offset - c.offset))
	c.pass(c.ahead.Len() - len(bytes.TrimLeft(c.ahead.Bytes(), " \t\r\n,:")))
	return c.breaks + 1
}

// ofSyntaxError finds err in the value that at last came to. A decoder that has
// given tokens leaves those out of the error's offset, so a new one reads the value again.
func (c *lineCounter) ofSyntaxError(err error) int {
	again := json.NewDecoder(bytes.NewReader(c.ahead.Bytes())).Decode(new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](again); ok && syntax.Error() == err.Error() {
		c.pass(int(syntax.Offset) - 1)
	}
	return c.breaks + 1
}

func (c *lineCounter) pass(n int) {
	passed := c.ahead.Next(max(n, 0))
	c.offset, c.breaks = c.offset+int64(len(passed)), c.breaks+bytes.Count(passed, []byte("\n"))
}
