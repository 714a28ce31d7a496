package process

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/evictcheck/evictcheck/internal/text/redact"
)

const (
	logCap    = 256 << 10
	tailLines = 15
	lineCap   = 400
)

// Log keeps the last 256 KiB written to it. The zero value is ready, and safe for concurrent use.
type Log struct {
	// Command is the writer's command line, whose secrets it may repeat.
	Command []string

	mu   sync.Mutex
	text []byte
}

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = append(l.text, lastBytes(p)...)
	// Trimming at twice the cap copies each byte at most once.
	if len(l.text) > 2*logCap {
		l.text = append(l.text[:0], lastBytes(l.text)...)
	}
	return len(p), nil
}

func lastBytes(p []byte) []byte { return p[max(0, len(p)-logCap):] }

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return string(lastBytes(l.text))
}

// Explain adds the log's last lines to an error, redacted, as plain text that is safe to print.
func (l *Log) Explain(err error) error {
	text := strings.TrimSpace(l.String())
	if text == "" {
		return fmt.Errorf("%w; it printed nothing", err)
	}
	var keys redact.Keys
	lines := slices.DeleteFunc(strings.Split(text, "\n"), keys.Inside)
	secrets := redact.New(l.Command...)
	var tail strings.Builder
	for _, line := range lines[max(0, len(lines)-tailLines):] {
		if line = secrets.Text(line); len(line) > lineCap {
			line = line[:lineCap] + "..."
		}
		tail.WriteString("\n    " + strings.Map(printable, line))
	}
	return fmt.Errorf("%w; its log ends:%s", err, tail.String())
}

func printable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return ' '
}
