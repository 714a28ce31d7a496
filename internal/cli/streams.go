package cli

import (
	"io"
	"log"
	"os"
	"sync/atomic"

	"golang.org/x/term"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"

	"github.com/evictcheck/evictcheck/internal/text/redact"
)

// Streams are the program's standard streams.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer

	// commandLine is how the program was called, for reports to repeat.
	commandLine []string
	// interactive means that In is a terminal.
	interactive bool
	// ownsProcess lets a command redirect the process-wide logs.
	ownsProcess bool
	tidying     *atomic.Bool
}

// tidyOnInterrupt makes Ctrl-C wait for the command from here on, since it has something to
// remove or to save. It must then heed its context. Until this call, Ctrl-C ends it where it stands.
func (s Streams) tidyOnInterrupt() {
	if s.tidying != nil {
		s.tidying.Store(true)
	}
}

// routeLibraryLogs drops what client-go and net/http log by themselves, unless it is wanted.
func (s Streams) routeLibraryLogs(wanted bool) {
	if !s.ownsProcess {
		return
	}
	to := io.Discard
	if wanted {
		to = s.Err
	}
	klog.SetLogger(textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(to))))
	log.SetOutput(to)
}

// redacting takes credentials out of each write.
type redacting struct {
	to      io.Writer
	secrets redact.Redactor
}

func (r redacting) Write(p []byte) (int, error) {
	if _, err := io.WriteString(r.to, r.secrets.Text(string(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}

// unredacted is for the controller's log, which quotes no command line, and has a line for each of thousands of pods.
func (s Streams) unredacted() Streams {
	if r, ok := s.Err.(redacting); ok {
		s.Err = r.to
	}
	return s
}

func isTerminal(in io.Reader) bool {
	file, isFile := in.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// terminalWidth returns 0 unless w is a terminal that can redraw a line.
func terminalWidth(w io.Writer) int {
	if r, ok := w.(redacting); ok {
		w = r.to
	}
	file, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return 0
	}
	return width
}

func useColor(w io.Writer) bool { return os.Getenv("NO_COLOR") == "" && terminalWidth(w) > 0 }
