package cli

import (
	"io"
	"os"

	"golang.org/x/term"
)

// Streams are the program's standard streams.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer

	// commandLine is how the program was called, for reports to repeat.
	commandLine []string
}

// terminalWidth returns 0 unless w is a terminal that can redraw a line.
func terminalWidth(w io.Writer) int {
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
