package plain

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestText(t *testing.T) {
	for in, want := range map[string]string{
		"naïve 日本語 <b> \\ \ufffd": "naïve 日本語 <b> \\ \ufffd",
		"\x1b[31mred\x1b]0;t\a":   `\x1b[31mred\x1b]0;t\x07`,
		"a\nPASS\r\tb":            `a\nPASS\r\tb`,
		"\u009b2J\x7f":            `\u009b2J\x7f`,
		"\x9b\xff":                `\x9b\xff`,
		"\u202eliaf\u2028":        `\u202eliaf\u2028`,
	} {
		if got := Text(in); got != want {
			t.Errorf("Text(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestLines(t *testing.T) {
	if got, want := Lines("a\r\n\tb\x1b\rc\n"), "a\n\tb\\x1b\\rc\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzText(f *testing.F) {
	f.Add("\x1b[2J\xc2\x9b\xc2")
	f.Fuzz(func(t *testing.T, s string) {
		got := Text(s)
		if !utf8.ValidString(got) || strings.ContainsFunc(got, Unsafe) || Text(got) != got {
			t.Errorf("Text(%q) = %q", s, got)
		}
	})
}

func TestWriteJSON(t *testing.T) {
	var out strings.Builder
	if err := WriteJSON(&out, "é\x1b\x7f\u009b\u202e"); err != nil || out.String() != `"é\u001b\u007f\u009b\u202e"`+"\n" {
		t.Errorf("got %q, %v", &out, err)
	}
}
