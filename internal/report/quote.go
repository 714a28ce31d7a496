package report

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/evictcheck/evictcheck/internal/text/plain"
)

var bareWord = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// ShellQuote joins words into one printable line that a shell splits back into the same words.
func ShellQuote(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		switch {
		case bareWord.MatchString(word):
			quoted[i] = word
		case plain.Text(word) == word:
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		default:
			quoted[i] = dollarQuote(word)
		}
	}
	return strings.Join(quoted, " ")
}

// dollarQuote escapes quotes too, so the word stays inert in a shell that lacks $'...'.
func dollarQuote(word string) string {
	var out strings.Builder
	for _, b := range []byte(word) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' {
			fmt.Fprintf(&out, `\%03o`, b)
		} else {
			out.WriteByte(b)
		}
	}
	return "$'" + out.String() + "'"
}
