package audit

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
	"github.com/evictcheck/evictcheck/internal/text/spelling"
	"github.com/evictcheck/evictcheck/internal/text/textfile"
)

// IgnoreList names findings that have been accepted.
type IgnoreList []ignoreEntry

type ignoreEntry struct {
	text                    string
	place                   manifest.Place
	check, kind, name, file *regexp.Regexp
}

// ReadIgnoreList reads lines of the form "CHECK KIND [NAMESPACE/]NAME [FILE]", in which * stands for any text and # starts a comment.
func ReadIgnoreList(name string, r io.Reader) (IgnoreList, error) {
	var list IgnoreList
	var errs []error
	lines := bufio.NewScanner(textfile.NewReader(r))
	for number := 1; lines.Scan(); number++ {
		text, _, _ := strings.Cut(lines.Text(), "#")
		words, place := strings.Fields(text), manifest.Place{File: name, Line: number}
		if len(words) == 0 {
			continue
		}
		entry, err := parseIgnoreEntry(words)
		if err != nil {
			errs = append(errs, manifest.Problem{Place: place, Err: err})
		}
		entry.place = place
		list = append(list, entry)
	}
	if err := lines.Err(); err != nil {
		errs = append(errs, fmt.Errorf("%s: %w", name, err))
	}
	return list, errors.Join(errs...)
}

func parseIgnoreEntry(words []string) (ignoreEntry, error) {
	if len(words) < 3 {
		return ignoreEntry{}, errors.New(`an entry is a check, a kind and a name, such as "never-fails-over Deployment shop/api"`)
	}
	file := "*"
	if len(words) > 3 {
		file = filepath.ToSlash(filepath.Clean(strings.Join(words[3:], " ")))
	}
	entry := ignoreEntry{text: strings.Join(words, " "), check: wildcard(words[0]), kind: wildcard(strings.ToLower(words[1])), name: wildcard(words[2]), file: wildcard(file)}
	var ids []string
	for _, c := range checks {
		if c != unusedIgnore {
			ids = append(ids, c.id)
		}
	}
	if slices.ContainsFunc(ids, entry.check.MatchString) {
		return entry, nil
	}
	if meant := spelling.Closest(words[0], ids); meant != "" {
		return entry, fmt.Errorf("unknown check %q; did you mean %q?", words[0], meant)
	}
	return entry, fmt.Errorf("unknown check %q; the checks are %s", words[0], strings.Join(ids, ", "))
}

func wildcard(pattern string) *regexp.Regexp {
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "\uFFFD")), `\*`, ".*") + "$")
}

func (e ignoreEntry) matches(f Finding) bool {
	return e.check.MatchString(f.Check) && e.kind.MatchString(strings.ToLower(f.Object.Kind)) && e.name.MatchString(f.Object.Path()) &&
		e.file.MatchString(filepath.ToSlash(filepath.Clean(f.place.File)))
}

// ignoring is one use of a list, which keeps account of what its entries dropped.
type ignoring struct {
	list    IgnoreList
	used    []bool
	dropped int
}

func (l IgnoreList) start() *ignoring { return &ignoring{list: l, used: make([]bool, len(l))} }

// lists reports whether a finding is to be dropped.
func (in *ignoring) lists(f Finding) (listed bool) {
	for i, entry := range in.list {
		if entry.matches(f) {
			listed, in.used[i] = true, true
		}
	}
	if listed {
		in.dropped++
	}
	return listed
}

// unused gives a note for each entry that has dropped nothing.
func (in *ignoring) unused() (notes []Finding) {
	for i, entry := range in.list {
		if !in.used[i] {
			notes = append(notes, unusedIgnore.note("this entry matches no warning and no note", "remove it, unless it is for input that this audit did not read").
				about(manifest.Ref{Kind: "Entry", Name: entry.text}, entry.place))
		}
	}
	return notes
}
