package subject

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/evictcheck/evictcheck/internal/text/redact"
)

const (
	journalCap = 32 << 20
	// lineCost is roughly what a line takes beside its text.
	lineCost   = 64
	excerptCap = 64 << 10
	// A line is cut to shownLine only once it is redacted, since half a secret cannot be recognized.
	keptLine, shownLine = 16 << 10, 2 << 10
	// lateWords is how long after a scenario a line may still be about it.
	lateWords = time.Second
)

// journal keeps the latest lines that the subject wrote, in all its lives, with their times.
type journal struct {
	secrets redact.Redactor

	mu      sync.Mutex
	lines   []line
	size    int
	lost    time.Time
	partial []byte
	keys    redact.Keys
}

type line struct {
	at   time.Time
	text string
	// shown is worked out when it is first wanted: redacting as the subject writes would slow it.
	shown string
}

func newJournal(command ...string) *journal { return &journal{secrets: redact.New(command...)} }

func (j *journal) Write(p []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for piece := range bytes.Lines(p) {
		piece, ended := bytes.CutSuffix(piece, []byte("\n"))
		j.partial = append(j.partial, piece[:min(len(piece), keptLine-len(j.partial))]...)
		if ended {
			j.add(string(j.partial))
			j.partial = j.partial[:0]
		}
	}
	return len(p), nil
}

func (j *journal) add(text string) {
	if j.keys.Inside(text) {
		return
	}
	j.lines, j.size = append(j.lines, line{at: time.Now(), text: text}), j.size+len(text)+lineCost
	for j.size > journalCap {
		j.lost, j.size = j.lines[0].at, j.size-len(j.lines[0].text)-lineCost
		j.lines = j.lines[1:]
	}
}

// excerpt returns the lines of a span, each with its time from the span's start. It takes
// those that are about the scenario with those names and, if they are too many, the last.
func (j *journal) excerpt(from, to time.Time, names []string) string {
	j.mu.Lock()
	defer j.mu.Unlock()
	index := func(t time.Time) int {
		return sort.Search(len(j.lines), func(i int) bool { return !j.lines[i].at.Before(t) })
	}
	var all []*line
	for i, end := index(from), index(to.Add(lateWords)); i < end; i++ {
		all = append(all, &j.lines[i])
	}
	all = about(all, names)
	var shown []string
	size := 0
	for _, l := range slices.Backward(all) {
		if l.shown == "" {
			if l.shown = j.secrets.Text(l.text); len(l.shown) > shownLine {
				l.shown = l.shown[:shownLine] + "..."
			}
		}
		text := fmt.Sprintf("%7.2fs  %s\n", l.at.Sub(from).Seconds(), l.shown)
		if size += len(text); size > excerptCap {
			break
		}
		shown = append(shown, text)
	}
	if len(shown) < len(all) {
		shown = append(shown, fmt.Sprintf("(%d of %d lines are left out)\n", len(all)-len(shown), len(all)))
	}
	if j.lost.After(from) {
		shown = append(shown, "(it wrote so much that its earlier lines were not kept)\n")
	}
	slices.Reverse(shown)
	return strings.Join(shown, "")
}

// about returns the lines that hold one of the names, of which the first is a namespace. If none does, the
// subject does not log such names, and all that can be left out is what names another namespace of the run.
func about(lines []*line, names []string) []*line {
	if len(names) == 0 {
		return lines
	}
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = regexp.QuoteMeta(name)
	}
	own := regexp.MustCompile("(" + strings.Join(quoted, "|") + `)\b`)
	if slices.ContainsFunc(lines, func(l *line) bool { return own.MatchString(l.text) }) {
		return slices.DeleteFunc(lines, func(l *line) bool { return !own.MatchString(l.text) })
	}
	run := strings.TrimRight(names[0], "0123456789")
	return slices.DeleteFunc(lines, func(l *line) bool { return strings.Contains(l.text, run) })
}
