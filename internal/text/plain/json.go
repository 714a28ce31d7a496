package plain

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
)

// WriteJSON writes value as indented JSON that is safe on a terminal, too:
// encoding/json leaves DEL, C1 controls and marks that reorder text as they are.
func WriteJSON(w io.Writer, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	var out bytes.Buffer
	out.Grow(len(data) + 1)
	for _, r := range string(data) {
		if r >= 0x7f && Unsafe(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	out.WriteByte('\n')
	_, err = out.WriteTo(w)
	return err
}
