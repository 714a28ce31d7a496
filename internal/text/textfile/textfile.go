// Package textfile reads text in whichever Unicode encoding an editor or a shell saved it.
package textfile

import (
	"bufio"
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// NewReader gives r's text as UTF-8, without a byte-order mark. It knows UTF-16
// and UTF-32 by their mark, or as YAML does, by the zeros around a first ASCII
// character. Anything else passes unchanged, valid or not.
func NewReader(r io.Reader) io.Reader {
	buffered := bufio.NewReader(r)
	head, err := buffered.Peek(4)
	if err != nil {
		// Peek has consumed the error, and a terminal does not repeat its end of file.
		return io.MultiReader(bytes.NewReader(bytes.TrimPrefix(head, utf8Mark)), failingReader{err})
	}
	starts := func(mark string) bool { return bytes.HasPrefix(head, []byte(mark)) }
	switch {
	case starts("\x00\x00\xFE\xFF"), starts("\x00\x00\x00") && head[3] != 0:
		return utf32.UTF32(utf32.BigEndian, utf32.UseBOM).NewDecoder().Reader(buffered)
	case starts("\xFF\xFE\x00\x00"), head[0] != 0 && string(head[1:]) == "\x00\x00\x00":
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM).NewDecoder().Reader(buffered)
	case starts("\xFE\xFF"), head[0] == 0 && head[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder().Reader(buffered)
	case starts("\xFF\xFE"), head[0] != 0 && head[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Reader(buffered)
	case bytes.HasPrefix(head, utf8Mark):
		_, _ = buffered.Discard(len(utf8Mark)) // cannot fail: the bytes are buffered
	}
	return buffered
}

var utf8Mark = []byte("\uFEFF")

type failingReader struct{ err error }

func (r failingReader) Read([]byte) (int, error) { return 0, r.err }
