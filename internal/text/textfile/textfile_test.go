package textfile

import (
	"io"
	"strings"
	"testing"
)

func TestNewReader(t *testing.T) {
	for saved, want := range map[string]string{
		"":                              "",
		"a":                             "a",
		"\uFEFF":                        "",
		"\uFEFFaé":                      "aé",
		"a\xe9bc":                       "a\xe9bc",
		"\xFF\xFEa\x00\xe9\x00":         "aé",
		"\xFE\xFF\x00a\x00\xe9":         "aé",
		"a\x00\xe9\x00":                 "aé",
		"\x00a\x00\xe9":                 "aé",
		"\xFF\xFE\x00\x00a\x00\x00\x00": "a",
		"\x00\x00\xFE\xFF\x00\x00\x00a": "a",
		"a\x00\x00\x00":                 "a",
		"\x00\x00\x00a":                 "a",
	} {
		if got, err := io.ReadAll(NewReader(strings.NewReader(saved))); err != nil || string(got) != want {
			t.Errorf("%q was read as %q, %v; want %q", saved, got, err, want)
		}
	}
}
